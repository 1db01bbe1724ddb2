package ensemble

import (
	"encoding/json"
	"fmt"
	"math"
	"sort"
)

// SameTime reports whether two times differ only by rounding error. The tolerance is relative, so
// that any unit of time works. It covers sums of thousands of steps, yet keeps Unix times 2 ms apart distinct.
func SameTime(a, b float64) bool {
	return a == b || math.Abs(a-b) <= 1e-12*min(math.Abs(a), math.Abs(b))
}

// A Snapshot is the rows From..To-1, which share a time.
type Snapshot struct {
	Time     float64
	From, To int
}

// Len returns the number of rows.
func (s Snapshot) Len() int { return s.To - s.From }

// Of returns the snapshot's part of each column.
func (s Snapshot) Of(columns [][]float64) [][]float64 {
	parts := make([][]float64, len(columns))
	for i, column := range columns {
		parts[i] = column[s.From:s.To:s.To]
	}
	return parts
}

// Snapshots groups the rows by time, earliest first.
func (e *Ensemble) Snapshots() []Snapshot {
	var snapshots []Snapshot
	from := 0
	for row := 1; row <= len(e.T); row++ {
		if row == len(e.T) || !SameTime(e.T[row-1], e.T[row]) {
			snapshots = append(snapshots, Snapshot{e.T[from], from, row})
			from = row
		}
	}
	return snapshots
}

// At returns the position of the snapshot at a time, or -1.
func At(snapshots []Snapshot, time float64) int {
	next := sort.Search(len(snapshots), func(i int) bool { return snapshots[i].Time >= time })
	for i := max(next-1, 0); i < min(next+1, len(snapshots)); i++ {
		// Near zero only the step between snapshots tells what is rounding error.
		step := snapshots[min(i+1, len(snapshots)-1)].Time - snapshots[max(i-1, 0)].Time
		if SameTime(snapshots[i].Time, time) || math.Abs(snapshots[i].Time-time) <= 1e-10*step {
			return i
		}
	}
	return -1
}

// StartKey is the metadata key under which a prediction keeps its Starts.
const StartKey = "driftline.start"

// Starts maps the id of each predicted path to the time of the known state that it continues.
type Starts map[int64]float64

// String returns the text to store under StartKey.
func (s Starts) String() string {
	text, _ := json.Marshal(map[int64]float64(s)) // fails only on times that are not finite, which no ensemble has
	return string(text)
}

// Starts returns what is stored under StartKey, which is nothing unless the ensemble is a prediction.
func (e *Ensemble) Starts() (Starts, error) {
	var starts Starts
	if text, ok := e.Meta[StartKey]; ok {
		if err := json.Unmarshal([]byte(text), &starts); err != nil {
			return nil, fmt.Errorf("the metadata %s is damaged: %w", StartKey, err)
		}
	}
	return starts, nil
}
