# Chains of ten command stages. Each stage adds a line to the file of the one before.

variable "chains" { default = 100 }

stage "command" "step0" {
  for_each = range(var.chains)
  run      = ["sh", "-c", "echo ${each.key} > out.txt"]
  outputs  = { text = "out.txt" }
}

stage "command" "step1" {
  for_each = range(var.chains)
  inputs   = { text = stage.step0[each.key] }
  run      = ["sh", "-c", "(cat ${input.text}; echo 1) > out.txt"]
  outputs  = { text = "out.txt" }
}

stage "command" "step2" {
  for_each = range(var.chains)
  inputs   = { text = stage.step1[each.key] }
  run      = ["sh", "-c", "(cat ${input.text}; echo 2) > out.txt"]
  outputs  = { text = "out.txt" }
}

stage "command" "step3" {
  for_each = range(var.chains)
  inputs   = { text = stage.step2[each.key] }
  run      = ["sh", "-c", "(cat ${input.text}; echo 3) > out.txt"]
  outputs  = { text = "out.txt" }
}

stage "command" "step4" {
  for_each = range(var.chains)
  inputs   = { text = stage.step3[each.key] }
  run      = ["sh", "-c", "(cat ${input.text}; echo 4) > out.txt"]
  outputs  = { text = "out.txt" }
}

stage "command" "step5" {
  for_each = range(var.chains)
  inputs   = { text = stage.step4[each.key] }
  run      = ["sh", "-c", "(cat ${input.text}; echo 5) > out.txt"]
  outputs  = { text = "out.txt" }
}

stage "command" "step6" {
  for_each = range(var.chains)
  inputs   = { text = stage.step5[each.key] }
  run      = ["sh", "-c", "(cat ${input.text}; echo 6) > out.txt"]
  outputs  = { text = "out.txt" }
}

stage "command" "step7" {
  for_each = range(var.chains)
  inputs   = { text = stage.step6[each.key] }
  run      = ["sh", "-c", "(cat ${input.text}; echo 7) > out.txt"]
  outputs  = { text = "out.txt" }
}

stage "command" "step8" {
  for_each = range(var.chains)
  inputs   = { text = stage.step7[each.key] }
  run      = ["sh", "-c", "(cat ${input.text}; echo 8) > out.txt"]
  outputs  = { text = "out.txt" }
}

stage "command" "step9" {
  for_each = range(var.chains)
  inputs   = { text = stage.step8[each.key] }
  run      = ["sh", "-c", "(cat ${input.text}; echo 9) > out.txt"]
  outputs  = { text = "out.txt" }
}
