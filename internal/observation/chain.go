package observation

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Metadata keys. Key holds the chain. LostKey, with any value, marks a table that an outside program
// made from observed data without saying which chain it keeps.
const (
	Key     = "driftline.observation"
	LostKey = "driftline.observation.lost"
)

// ForFit is Of for a trainer, which a lost chain would bias.
func ForFit(meta map[string]string) (Chain, error) {
	if _, lost := meta[LostKey]; lost {
		return nil, errors.New("the data come from a command stage whose inputs had been through tanh, noise, truncate, map or " +
			"standardize; give that stage like = { OUTPUT = \"INPUT\" } to keep those steps, or like = {} to drop them")
	}
	return Of(meta)
}

// A Chain is the steps that a table has been through, first to last.
type Chain []Step

// Of returns the chain in a table's metadata.
func Of(meta map[string]string) (Chain, error) {
	text, ok := meta[Key]
	if !ok {
		return nil, nil
	}
	var chain Chain
	err := json.Unmarshal([]byte(text), &chain)
	if err == nil && slices.ContainsFunc(chain, func(s Step) bool { return !s.valid() }) {
		err = errors.New("a step is incomplete")
	}
	if err != nil {
		return nil, fmt.Errorf("the table's record of how it was observed is damaged: %w", err)
	}
	return chain, nil
}

// In returns a copy of the metadata that holds this chain.
func (c Chain) In(meta map[string]string) (map[string]string, error) {
	copied := map[string]string{}
	maps.Copy(copied, meta)
	if delete(copied, Key); len(c) == 0 {
		return copied, nil
	}
	text, err := json.Marshal(c)
	copied[Key] = string(text)
	return copied, err
}

// Has reports whether a step is of the kind.
func (c Chain) Has(kind Kind) bool {
	return slices.ContainsFunc(c, func(s Step) bool { return s.Kind == kind })
}

// common returns how many first steps two chains share.
func common(a, b Chain) (n int) {
	text := func(s Step) string {
		encoded, _ := json.Marshal(s) // it was decoded from JSON
		return string(encoded)
	}
	for n < min(len(a), len(b)) && text(a[n]) == text(b[n]) {
		n++
	}
	return n
}
