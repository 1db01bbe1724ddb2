package stage

// Problems gathers what a Validate method finds.
type Problems []Problem

// Add appends a Problem with these fields.
func (p *Problems) Add(attribute, summary, remedy string) {
	*p = append(*p, Problem{Attribute: attribute, Summary: summary, Remedy: remedy})
}

// AddIf is Add for when wrong is true.
func (p *Problems) AddIf(wrong bool, attribute, summary, remedy string) {
	if wrong {
		p.Add(attribute, summary, remedy)
	}
}
