package formula

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"
)

// decodeMotion reads whichever of drift, hamiltonian and alignment the block has.
func (d *decoder) decodeMotion(block hcl.Range) {
	if drift, ok := d.read(d.attributes, "drift"); ok {
		for _, element := range d.perCoordinate(drift, "a formula") {
			d.system.Drift = append(d.system.Drift, d.formula(element))
		}
		d.refuseDistance(drift, d.system.Drift)
	}
	poisson, hasPoisson := d.read(d.attributes, "poisson")
	if hamiltonian, ok := d.read(d.attributes, "hamiltonian"); ok {
		slopes := d.gradient(d.formula(hamiltonian))
		if hasPoisson {
			d.system.Drift = d.poissonFlow(poisson, slopes)
		} else if d.attributes["poisson"] == nil {
			d.system.Drift = d.canonicalFlow(hamiltonian, slopes)
		}
		d.refuseDistance(hamiltonian, d.system.Drift)
	} else if hasPoisson && d.attributes["hamiltonian"] == nil {
		d.refuse(poisson, "It is the matrix B in y' = B grad H. Add the hamiltonian H.")
	}
	if alignment, ok := d.read(d.attributes, "alignment"); ok {
		d.system.Alignment = d.formula(alignment)
		for _, name := range Variables(d.system.Alignment) {
			if name != Distance {
				d.refuse(alignment, "It is a formula in the distance r alone, and cannot use %s.", name)
			}
		}
	}
	given := slices.DeleteFunc([]string{"drift", "hamiltonian", "alignment"}, func(name string) bool { return d.attributes[name] == nil })
	if len(given) == 0 {
		d.report(block, "Missing equations", "A system needs one of drift, hamiltonian and alignment.")
	} else if len(given) > 1 {
		d.report(d.attributes[given[1]].NameRange, "Conflicting equations", "%s takes the place of %s. Remove one of them.", given[1], given[0])
	}
}

// refuseDistance catches an r that was defined for an alignment which turned out to be null.
func (d *decoder) refuseDistance(s setting, formulas []*Expr) {
	if !slices.Contains(d.system.State, Distance) && slices.Contains(Variables(formulas...), Distance) {
		d.refuse(s, "Only alignment can use the distance r.")
	}
}

// canonicalFlow returns p' = -∂H/∂q, q' = ∂H/∂p.
func (d *decoder) canonicalFlow(hamiltonian setting, slopes []*Expr) []*Expr {
	if len(slopes)%2 != 0 {
		d.refuse(hamiltonian, "The state must be the momenta and then as many positions, but has %d coordinates. For any other state give the poisson matrix.", len(slopes))
		return nil
	}
	var flow []*Expr
	for _, slope := range slopes[len(slopes)/2:] {
		flow = append(flow, product(Constant(-1), slope))
	}
	return append(flow, slopes[:len(slopes)/2]...)
}

func (d *decoder) poissonFlow(matrix setting, slopes []*Expr) (flow []*Expr) {
	for _, row := range d.perCoordinate(matrix, "a row") {
		var terms []*Expr
		for j, entry := range d.perCoordinate(row, "a formula") {
			terms = append(terms, product(d.formula(entry), slopes[j]))
		}
		sum, _ := total(terms) // no term is a constant but 0
		flow = append(flow, sum)
	}
	return flow
}

// product leaves out the zeros and ones of a structure matrix.
func product(entry, slope *Expr) *Expr {
	switch {
	case entry.is(0) || slope.is(0):
		return Constant(0)
	case entry.is(1):
		return slope
	case entry.is(-1):
		return node(Neg, slope)
	}
	return node(Mul, entry, slope)
}

func (d *decoder) decodeDiffusion() {
	diffusion, ok := d.read(d.attributes, "diffusion")
	if !ok {
		return
	}
	if d.attributes["alignment"] != nil {
		d.refuse(diffusion, "A flock has no noise. Remove diffusion, or alignment.")
	}
	rows := d.perCoordinate(diffusion, "a formula or a row")
	isRow := func(s setting) bool {
		_, err := numeric(s.Value)
		return err != nil && (isList(s.Value) || isMap(s.Value))
	}
	matrix, width := slices.ContainsFunc(rows, isRow), -1
	for i, row := range rows {
		switch {
		case !matrix:
			d.addEntry(i, i, row)
		case isMap(row.Value):
			d.addSparseRow(i, row)
		case !isList(row.Value):
			d.refuse(row, "In a matrix each element is a row such as [1, 0], not %s.", Describe(row.Value))
		case width >= 0 && row.LengthInt() != width:
			d.refuse(row, "The rows must be equally long, but one has %d entries and another %d.", width, row.LengthInt())
		case row.LengthInt() > maxState:
			d.refuse(row, "The limit is %d entries in a row.", maxState)
		default:
			width = row.LengthInt()
			for j, entry := range row.elements() {
				d.addEntry(i, j, entry)
			}
		}
	}
	slices.SortFunc(d.system.Diffusion, func(a, b Entry) int { return cmp.Or(a.Row-b.Row, a.Column-b.Column) })
	d.refuseDistance(diffusion, d.system.Formulas())
}

// addSparseRow reads a row written as { COLUMN = FORMULA, ... }.
func (d *decoder) addSparseRow(i int, row setting) {
	seen := map[int]bool{}
	for key, entry := range row.Elements() {
		j, err := wholeNumber(key, 0, maxState-1)
		if err != nil || seen[j] {
			d.refuse(row, "The keys of a sparse row are different columns from 0 to %d, unlike %s.", maxState-1, Describe(key))
			return
		}
		seen[j] = true
		d.addEntry(i, j, setting{entry, row.name, row.expr})
	}
}

func (d *decoder) addEntry(row, column int, s setting) {
	if e := d.formula(s); !e.is(0) {
		d.system.Diffusion = append(d.system.Diffusion, Entry{row, column, e})
		d.system.NoiseDimension = max(d.system.NoiseDimension, column+1)
	}
}

func (d *decoder) decodeNoise() {
	s, ok := d.read(d.attributes, "noise")
	if !ok {
		return
	}
	switch noise, ok := unwrap[Noise](s.Value); {
	case !ok:
		d.refuse(s, "Write brownian(), levy(alpha) or levy(alpha, clip), not %s.", Describe(s.Value))
	case d.attributes["diffusion"] == nil:
		d.refuse(s, "Noise enters through the diffusion. Add one, such as diffusion = [1].")
	case d.system.Diffusion != nil:
		d.system.Noise = *noise
	}
}
