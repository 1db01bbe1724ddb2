package linalg

import "github.com/driftline/driftline/internal/kernel"

// The sizes suit caches of 48 KiB and 1 MiB. Each sum is taken in the order of its terms, so the
// Gram matrix does not depend on them.
const (
	stripCols = 32  // as many as MatMul holds in registers
	stepDepth = 128 // so much of a strip stays in the first cache
	slabDepth = 384
	tileRows  = 192 // so much of slab.left stays in the second cache
	tileCols  = 4 * stripCols
)

// A slab is a product of n x depth and depth x n, packed for the caches, to be added to the upper
// triangle of target from row and column first on. Both the Gram matrix and its factor are made of these.
type slab struct {
	left         view
	right        []float64 // a row-major matrix for each strip of columns
	target       view
	first, depth int
	overwrite    bool
}

func newSlab(n int) slab {
	return slab{left: newView(n, slabDepth), right: kernel.Aligned[float64](pieces(n, stripCols) * stripCols * slabDepth)}
}

// strip returns the part of the right factor that starts at a multiple of stripCols.
func (p *slab) strip(col int) view {
	return view{Data: p.right[col*slabDepth:], RowStride: stripCols, ColStride: 1}
}

// SetGram computes M Mᵀ. For the other product, pass m.T().
func (s *Solver) SetGram(m Matrix) {
	if m.Rows != s.n {
		panic("linalg: the matrix is not of the solver's size")
	}
	if m.Cols == 0 {
		clear(s.gram.Data)
	}
	s.slab.target, s.slab.first = s.gram, 0
	for k := 0; k < m.Cols && s.n > 0; k += slabDepth {
		s.matrix.View, s.slab.depth, s.slab.overwrite = from(m.View, 0, k), min(slabDepth, m.Cols-k), k == 0
		s.run(pieces(s.n, stripCols), (*Solver).packStrip)
		s.addSlab()
	}
}

func (s *Solver) packStrip(w *worker, strip int) {
	col := strip * stripCols
	source, rows, cols := from(s.matrix.View, col, 0), min(stripCols, s.n-col), s.slab.depth
	same, turned := from(s.slab.left, col, 0), s.slab.strip(col)
	if source.ColStride != 1 {
		source, rows, cols, same, turned = transposed(source), cols, rows, turned, same
	}
	w.do(w.Copy, call{Dst: same, A: source, Rows: rows, Cols: cols})
	w.do(w.Transpose, call{Dst: turned, A: same, Rows: rows, Cols: cols})
}

func (s *Solver) addSlab() {
	size := s.n - s.slab.first
	s.run(pieces(size, tileRows)*pieces(size, tileCols), (*Solver).addTile)
}

func (s *Solver) addTile(w *worker, tile int) {
	p := &s.slab
	across := pieces(s.n-p.first, tileCols)
	row, start := p.first+tile/across*tileRows, p.first+tile%across*tileCols
	for col := max(start, row); col < min(start+tileCols, s.n); col += stripCols {
		cols, dst := min(stripCols, s.n-col), from(p.target, row, col)
		for k := 0; k < p.depth; k += stepDepth {
			sum := dst
			if p.overwrite && k == 0 {
				sum = view{}
			}
			w.do(w.MatMul, call{
				Dst: dst, A: from(p.left, row, k), B: from(p.strip(col), k, 0), C: sum,
				Rows: min(tileRows, col+cols-row), Cols: cols, Depth: min(stepDepth, p.depth-k),
			})
		}
	}
}
