package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Select finds the stages that a name stands for: one stage, or all instances of a block or a module.
func (p *Pipeline) Select(name string) ([]*Stage, error) {
	address := normalize(name)
	var found []*Stage
	for _, s := range p.Stages {
		if rest, ok := strings.CutPrefix(s.Address, address); ok && (rest == "" || rest[0] == '[' || rest[0] == '.') {
			found = append(found, s)
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	var addresses []string
	for _, s := range p.Stages {
		if !strings.Contains(address, "[") {
			block, _, _ := strings.Cut(s.Address, "[")
			addresses = append(addresses, block)
		} else {
			addresses = append(addresses, s.Address)
		}
	}
	hint := suggestOrList(address, slices.Compact(addresses))
	if strings.Contains(name, "=") && !strings.Contains(name, "[") {
		hint = " To set a variable, write --var " + name
	}
	return nil, fmt.Errorf("the pipeline has no stage %s.%s", address, hint)
}

// Find returns the output that STAGE, STAGE.OUTPUT or module.NAME.OUTPUT stands for.
func (p *Pipeline) Find(name string) (Output, error) {
	address := normalize(name)
	if output, ok := p.exported[address]; ok && !strings.HasPrefix(name, "stage.") {
		return output, nil
	}
	for _, s := range p.Stages {
		if s.Address == address {
			return Output{s, s.Outputs[0]}, nil
		}
		if output, ok := strings.CutPrefix(address, s.Address+"."); ok {
			return s.Output(output)
		}
	}
	if dot := strings.LastIndexAny(address, ".]"); dot > 0 && address[dot] == '.' && !strings.HasPrefix(address, "module.") {
		address = address[:dot]
	}
	several, err := p.Select(address)
	if err != nil {
		return Output{}, err
	}
	return Output{}, fmt.Errorf("%s stands for a group of stages. Name one, such as '%s'", address, several[0].Address)
}

// normalize accepts stage.fit for fit, and fit[a], which is what a shell makes of fit["a"].
func normalize(name string) string {
	var address strings.Builder
	rest := strings.TrimPrefix(name, "stage.")
	for {
		before, after, indexed := strings.Cut(rest, "[")
		address.WriteString(before)
		if !indexed {
			return address.String()
		}
		written, _, _ := strings.Cut(after, "]")
		key := written
		if quoted, err := strconv.QuotedPrefix(after); err == nil && quoted[0] == '"' {
			written = quoted
			key, _ = strconv.Unquote(quoted)
		}
		address.WriteString(instance("", key))
		rest = strings.TrimPrefix(after[len(written):], "]")
	}
}

func instance(block, key string) string { return block + "[" + strconv.Quote(key) + "]" }
