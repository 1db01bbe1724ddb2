package kernel

// A Link is one step of a Chain. It changes a running value v, which vector kernels keep in registers. Its operands
// are single rows, or with ColStride 0 scalars.
type Link[T Float] struct {
	Op   LinkOp
	A, B View[T]
}

// A LinkOp says what a Link does.
type LinkOp int

// Those from TimesPlus on read B too.
const (
	Load         LinkOp = iota // v = A
	Store                      // A = v; A is not a scalar
	Plus                       // v = v + A
	Minus                      // v = v - A
	From                       // v = A - v
	Times                      // v = v A
	TimesPlus                  // v = v A + B
	TimesFrom                  // v = B - v A
	PlusProduct                // v = v + A B
	MinusProduct               // v = v - A B
)

func chain[T Float](c *Call[T]) {
	var running, scalarA, scalarB [64]T
	for first := 0; first < c.Cols; first += len(running) {
		v := running[:min(len(running), c.Cols-first)]
		operand := func(view *View[T], repeated []T) []T {
			if view.ColStride != 0 {
				return view.Data[first:]
			}
			for i := range v {
				repeated[i] = view.Data[0]
			}
			return repeated
		}
		for i := range c.Links {
			link := &c.Links[i]
			a := operand(&link.A, scalarA[:])
			if link.Op < TimesPlus {
				applyLink(link.Op, v, a, a)
			} else {
				applyLink(link.Op, v, a, operand(&link.B, scalarB[:]))
			}
		}
	}
}

func applyLink[T Float](op LinkOp, v, a, b []T) {
	switch a, b := a[:len(v)], b[:len(v)]; op {
	case Load:
		copy(v, a)
	case Store:
		copy(a, v)
	case Plus:
		for i := range v {
			v[i] += a[i]
		}
	case Minus:
		for i := range v {
			v[i] -= a[i]
		}
	case From:
		for i := range v {
			v[i] = a[i] - v[i]
		}
	case Times:
		for i := range v {
			v[i] *= a[i]
		}
	case TimesPlus:
		for i := range v {
			v[i] = v[i]*a[i] + b[i]
		}
	case TimesFrom:
		for i := range v {
			v[i] = b[i] - v[i]*a[i]
		}
	case PlusProduct:
		for i := range v {
			v[i] += a[i] * b[i]
		}
	case MinusProduct:
		for i := range v {
			v[i] -= a[i] * b[i]
		}
	}
}
