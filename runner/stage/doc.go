// Package stage is the contract that a stage type implements.
//
// A stage type is a [Type] and a settings struct whose pointer is a [Stage]. The struct's tags are
// the only list of its attributes: decoding, defaults, validation, DAG edges, the cache key and the
// reference page all come from them. Run is called on a fresh struct decoded from the key's text,
// so a field without a tag is always zero.
//
// # Tags
//
//	attr:"paths"       an attribute; options follow the name after commas:
//	    required       it must be given, and a list or map must not be empty
//	    single         a lone value stands for a list of one, or for a map with the key ""
//	    draws          its formulas may draw random numbers
//	    scoped         it is evaluated last, and may use the names of [Scoper]
//	doc:"..."          one or two sentences for the reference page; always needed
//	default:"1000"     in HCL syntax, but a word needs no quotes
//	min:"1" max:"1e9"  inclusive bounds on every number in the attribute
//	above:"0" below:"1"  exclusive bounds
//	oneof:"a,b"        the words that every string in the attribute is drawn from
//	len:"2"            the length of the innermost lists
//	pick:"output"      on inputs: names the string attribute that chooses an output of each stage
//	block:"transform"  a nested block, a pointer to a struct with tags of its own; nil if absent
//	label:"kind"       in a block's struct: the string that receives its label; takes oneof and doc
//	derived:"program"  not an attribute, but part of the key; [Resolver] sets it
//
// An embedded struct adds its attributes, which is how types share settings.
//
// # Field types
//
//	bool, int, int64, float64, string   and named types of them; numbers are finite
//	[]T, map[string]T                   nil if absent, and empty but not nil for [] and {}
//	*T                                  nil if absent
//	Input                               an output of another stage, and so an edge of the DAG
//	File                                a file outside the cache
//	*formula.Expr                       a formula, whose free names bind when the stage runs
//	Let                                 names for the stage's formulas; use it as attr:"let"
//	*formula.System                     a system block
//	a struct with `or` tags             the first alternative that fits, as in Times
//
// The names for_each, seed and resources belong to the runner.
package stage
