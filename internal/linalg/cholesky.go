package linalg

import "math"

// Factor finds the Cholesky factor of M Mᵀ + λI and leaves M Mᵀ as it is, for another λ. It reports
// false if rounding leaves that matrix not positive definite, or if it is not finite.
func (s *Solver) Factor(lambda float64) bool {
	s.lambda = lambda
	s.run(pieces(s.n, stripCols), (*Solver).dampRows)
	p, w := &s.slab, &s.workers[0]
	p.target, p.overwrite = s.factor, false
	// Each round finishes a panel of rows P of the factor, and takes Pᵀ P from the rows below.
	for top := 0; top < s.n; top = p.first {
		p.first = min(top+slabDepth, s.n)
		for col := top; col < p.first; col += stripCols {
			s.solveStrip(w, top, col, col-top)
			if !s.factorCorner(w, top, col) {
				return false
			}
		}
		p.depth = p.first - top
		s.run(pieces(s.n-p.first, stripCols), func(s *Solver, w *worker, strip int) {
			s.solveStrip(w, s.slab.first-s.slab.depth, s.slab.first+strip*stripCols, s.slab.depth)
		})
		s.addSlab()
	}
	return true
}

func (s *Solver) dampRows(w *worker, piece int) {
	first := piece * stripCols
	rows := min(stripCols, s.n-first)
	w.do(w.Copy, call{Dst: from(s.factor, first, first), A: from(s.gram, first, first), Rows: rows, Cols: s.n - first})
	for i := first; i < first+rows; i++ {
		from(s.factor, i, i).Data[0] += s.lambda
	}
}

// solveStrip finishes some rows from top on of a strip of the factor, by forward substitution with
// the finished columns to its left. It leaves the strip in the slab's right factor, and its negated
// transpose in the left one.
func (s *Solver) solveStrip(w *worker, top, col, rows int) {
	const blockRows = 6 // as many as MatMul holds in registers
	x, home, cols := s.slab.strip(col), from(s.factor, top, col), min(stripCols, s.n-col)
	eliminate := func(row, count, first, end int) {
		dst := from(x, row, 0)
		w.do(w.MatMul, call{Dst: dst, A: from(s.slab.left, top+row, first), B: from(x, first, 0), C: dst, Rows: count, Cols: cols, Depth: end - first})
	}
	w.do(w.Copy, call{Dst: x, A: home, Rows: rows, Cols: cols})
	for block := 0; block < rows; block += blockRows {
		count := min(blockRows, rows-block)
		eliminate(block, count, 0, block)
		for r := block; r < block+count; r++ {
			eliminate(r, 1, block, r)
			w.do(w.Div, call{Dst: from(x, r, 0), A: from(x, r, 0), B: scalar(from(s.factor, top+r, top+r)), Rows: 1, Cols: cols})
		}
	}
	left := from(s.slab.left, col, 0)
	w.do(w.Copy, call{Dst: home, A: x, Rows: rows, Cols: cols})
	w.do(w.Transpose, call{Dst: left, A: x, Rows: rows, Cols: cols})
	w.do(w.Neg, call{Dst: left, A: left, Rows: cols, Cols: rows})
}

// factorCorner finishes the block of a strip that lies on the diagonal, after the rows above it.
func (s *Solver) factorCorner(w *worker, top, col int) bool {
	u, size := from(s.factor, col, col), min(stripCols, s.n-col)
	w.do(w.MatMul, call{Dst: u, A: from(s.slab.left, col, 0), B: s.slab.strip(col), C: u, Rows: size, Cols: size, Depth: col - top})
	left := from(s.slab.left, col, col-top)
	for i := range size {
		row := from(u, i, i)
		w.do(w.MatMul, call{Dst: row, A: from(left, i, 0), B: from(u, 0, i), C: row, Rows: 1, Cols: size - i, Depth: i})
		pivot := math.Sqrt(row.Data[0])
		if !(pivot > 0) || math.IsInf(pivot, 1) {
			return false
		}
		row.Data[0] = pivot
		for j := 1; j < size-i; j++ {
			row.Data[j] /= pivot
			from(left, i+j, i).Data[0] = -row.Data[j]
		}
	}
	return true
}

// Solve replaces b with the solution, after a Factor that succeeded.
func (s *Solver) Solve(b []float64) {
	w := &s.workers[0]
	b = b[:s.n]
	for i := range b { // Uᵀ y = b
		row, rest := from(s.factor, i, i).Data, vector(b[i+1:])
		b[i] /= row[0]
		w.do(w.NegMulAdd, call{Dst: rest, A: vector(row[1:]), B: scalar(vector(b[i:])), C: rest, Rows: 1, Cols: s.n - i - 1})
	}
	for i := s.n - 1; i >= 0; i-- { // U x = y, with the signs turned because RowDot can only add
		row := from(s.factor, i, i).Data
		b[i] = -b[i]
		w.do(w.RowDot, call{Dst: vector(b[i:]), A: vector(row[1:]), B: vector(b[i+1:]), Rows: 1, Cols: s.n - i - 1})
		b[i] /= -row[0]
	}
}
