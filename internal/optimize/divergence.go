package optimize

import (
	"errors"
	"sync/atomic"

	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/parallel"
)

// ErrDiverged says that the loss or its gradient is no longer finite.
var ErrDiverged = errors.New("training diverged: the loss or its gradient is no longer a finite number")

// A divergenceWatch tells an unlucky batch from a model that has diverged.
type divergenceWatch[T kernel.Float] struct {
	skipped int // steps in a row
	whole   squareSum[T]

	// With a pool, each thread looks at the segments that it is about to update.
	pool     *parallel.Pool
	segments []squareSum[T]
	gradient []T
	segment  func(worker, task int)

	pieces   []squareSum[T] // by worker
	badPiece atomic.Bool
}

type squareSum[T kernel.Float] struct {
	call kernel.Call[T]
	sum  [1]T
}

func (s *squareSum[T]) of(values []T) T {
	row := kernel.View[T]{Data: values, ColStride: 1}
	s.sum[0], s.call = 0, kernel.Call[T]{Dst: kernel.View[T]{Data: s.sum[:], ColStride: 1}, A: row, B: row, Rows: 1, Cols: len(values)}
	kernel.Best[T]().RowDot(&s.call)
	return s.sum[0]
}

func (w *divergenceWatch[T]) share(pool *parallel.Pool, size int) {
	w.pool, w.segments = pool, make([]squareSum[T], (size+segmentSize-1)/segmentSize)
	w.pieces = make([]squareSum[T], pool.Workers())
	w.segment = func(_, task int) { w.segments[task].of(w.gradient[task*segmentSize : min((task+1)*segmentSize, size)]) }
}

func (w *divergenceWatch[T]) squareOf(gradient []T) (square T) {
	if w.pool == nil {
		return w.whole.of(gradient)
	}
	w.gradient = gradient
	w.pool.Run(len(w.segments), w.segment)
	for i := range w.segments {
		square += w.segments[i].sum[0]
	}
	return square
}

func (w *divergenceWatch[T]) check(loss float64, gradient []T) (usable bool, err error) {
	usable = finite(loss) && finite(float64(w.squareOf(gradient)))
	return usable, w.count(usable)
}

func (w *divergenceWatch[T]) checkPiece(worker int, gradient []T) (usable bool) {
	if usable = finite(float64(w.pieces[worker].of(gradient))); !usable {
		w.badPiece.Store(true)
	}
	return usable
}

func (w *divergenceWatch[T]) afterPieces(loss float64) error {
	return w.count(!w.badPiece.Swap(false) && finite(loss))
}

func (w *divergenceWatch[T]) count(usable bool) error {
	const patience = 20
	if usable {
		w.skipped = 0
	} else if w.skipped++; w.skipped >= patience {
		return ErrDiverged
	}
	return nil
}
