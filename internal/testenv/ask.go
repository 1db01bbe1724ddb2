package testenv

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"testing"
)

// Ask runs a Python script that needs the modules. The question is its standard input and the answer
// its standard output, both as JSON.
func Ask[Answer, Question any](t testing.TB, script string, question Question, modules ...string) (answer Answer) {
	t.Helper()
	input, err := json.Marshal(question)
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), Python(t, modules...), script)
	command.Stdin, command.Stderr = bytes.NewReader(input), t.Output()
	// POT would otherwise spend seconds on importing these.
	command.Env = append(os.Environ(), "POT_BACKEND_DISABLE_PYTORCH=1", "POT_BACKEND_DISABLE_JAX=1")
	output, err := command.Output()
	if err == nil {
		err = json.Unmarshal(output, &answer)
	}
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return answer
}
