package linalg

import "math"

// panelRows rows of the factor are finished together. More would make the products more efficient,
// but lengthen the part on the diagonal, which one thread does alone.
const panelRows = 6 * stripCols

// Factor finds the Cholesky factor of M Mᵀ + λI and leaves M Mᵀ as it is, for another λ. It reports
// false if rounding leaves that matrix not positive definite, or if it is not finite. It takes the
// form without square roots, in which substitution needs no division.
func (s *Solver) Factor(lambda float64) bool {
	s.lambda = lambda
	s.run(pieces(s.n, stripCols), (*Solver).dampRows)
	p, w := &s.slab, &s.workers[0]
	p.target, p.overwrite = s.factor, false
	// Each round finishes a panel of rows P of the factor, and takes Pᵀ D⁻¹ P from the rows below.
	for top := 0; top < s.n; top = p.first {
		p.first = min(top+panelRows, s.n)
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
// the finished columns to its left. It leaves the strip in the slab's right factor, and its transpose
// times -D⁻¹ in the left one.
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
		for r := block + 1; r < block+count; r++ {
			eliminate(r, 1, block, r)
		}
	}
	left := from(s.slab.left, col, 0)
	w.do(w.Copy, call{Dst: home, A: x, Rows: rows, Cols: cols})
	w.do(w.Transpose, call{Dst: left, A: x, Rows: rows, Cols: cols})
	w.do(w.Mul, call{Dst: left, A: left, B: vector(s.reciprocals[top:]), Rows: cols, Cols: rows})
}

// factorCorner finishes the block of a strip that lies on the diagonal, after the rows above it.
func (s *Solver) factorCorner(w *worker, top, col int) bool {
	u, size := from(s.factor, col, col), min(stripCols, s.n-col)
	w.do(w.MatMul, call{Dst: u, A: from(s.slab.left, col, 0), B: s.slab.strip(col), C: u, Rows: size, Cols: size, Depth: col - top})
	left := from(s.slab.left, col, col-top)
	for i := range size {
		row := from(u, i, i)
		w.do(w.MatMul, call{Dst: row, A: from(left, i, 0), B: from(u, 0, i), C: row, Rows: 1, Cols: size - i, Depth: i})
		reciprocal := -1 / row.Data[0]
		if !(reciprocal < 0) || math.IsInf(reciprocal, -1) {
			return false
		}
		s.reciprocals[col+i] = reciprocal
		for j := 1; j < size-i; j++ {
			left.Data[(i+j)*left.RowStride+i] = row.Data[j] * reciprocal
		}
	}
	return true
}

// Solve replaces b with the solution, after a Factor that succeeded.
func (s *Solver) Solve(b []float64) {
	const blockRows = 8 // read side by side, from the start of a cache line
	w, u, stride := &s.workers[0], s.factor.Data, s.factor.RowStride
	b = b[:s.n]
	for first := 0; first < s.n; first += blockRows { // Uᵀ y = b, leaving -y in b
		end := min(first+blockRows, s.n)
		for i := first; i < end; i++ {
			b[i] *= s.reciprocals[i]
			for j := i + 1; j < end; j++ {
				b[j] += u[i*stride+j] * b[i]
			}
		}
		rest := vector(b[end:])
		w.do(w.MatMul, call{Dst: rest, A: vector(b[first:]), B: from(s.factor, first, end), C: rest, Rows: 1, Cols: s.n - end, Depth: end - first})
	}
	for first := (pieces(s.n, blockRows) - 1) * blockRows; first >= 0; first -= blockRows { // U x = D y
		end := min(first+blockRows, s.n)
		for i := first; i < end; i++ {
			b[i] *= u[i*stride+i]
		}
		w.do(w.Dots, call{Dst: transposed(vector(b[first:])), A: from(s.factor, first, end), B: vector(b[end:]), Rows: end - first, Cols: s.n - end, Depth: 1})
		for i := end - 1; i >= first; i-- {
			for j := i + 1; j < end; j++ {
				b[i] += u[i*stride+j] * b[j]
			}
			b[i] *= s.reciprocals[i]
		}
	}
}
