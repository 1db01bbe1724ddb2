package ensemble

import "slices"

// A Path is the rows of one trajectory, earliest first.
type Path struct {
	ID   int64
	Rows []int
}

// Paths groups the rows by id, lowest first. It is nil unless HasPaths.
func (e *Ensemble) Paths() []Path {
	if !e.HasPaths() {
		return nil
	}
	numbering := e.NumberPaths()
	paths, lengths := make([]Path, len(numbering.IDs)), make([]int, len(numbering.IDs))
	for row := range e.T {
		lengths[numbering.Of(e.PathID(row))]++
	}
	rows := make([]int, len(e.T))
	for i, length := range lengths {
		paths[i], rows = Path{numbering.IDs[i], rows[:0:length]}, rows[length:]
	}
	for row := range e.T {
		path := &paths[numbering.Of(e.PathID(row))]
		path.Rows = append(path.Rows, row)
	}
	return paths
}

// HasPaths reports whether the rows have ids, or are one for each time and so one path.
func (e *Ensemble) HasPaths() bool { return e.ID != nil || len(e.Snapshots()) == len(e.T) }

// PathID returns the id of a row, or 0 if there are none.
func (e *Ensemble) PathID(row int) int64 {
	if e.ID == nil {
		return 0
	}
	return e.ID[row]
}

// A Numbering gives each path its rank among the ids. It is fastest for ids in the order of the rows.
type Numbering struct {
	IDs  []int64 // rising
	last int
}

// NumberPaths returns the numbering of the ensemble's paths.
func (e *Ensemble) NumberPaths() *Numbering {
	if e.ID == nil {
		return &Numbering{IDs: []int64{0}}
	}
	first := 1
	for first < len(e.ID) && e.ID[first] > e.ID[first-1] {
		first++
	}
	n := &Numbering{IDs: slices.Clone(e.ID[:first])}
	var fresh []int64
	for row := first; row < len(e.ID); row++ {
		if n.Of(e.ID[row]) < 0 {
			fresh = append(fresh, e.ID[row])
		}
		// Merging only once they outnumber the known ids keeps the whole at n log n.
		if len(fresh) > len(n.IDs) || len(fresh) > 0 && row == len(e.ID)-1 {
			n.IDs, fresh = append(n.IDs, fresh...), fresh[:0]
			slices.Sort(n.IDs)
			n.IDs = slices.Compact(n.IDs)
		}
	}
	return n
}

// Of returns the number of the path with the id, or -1.
func (n *Numbering) Of(id int64) int {
	if n.last++; n.last < len(n.IDs) && n.IDs[n.last] == id {
		return n.last
	}
	var found bool
	if n.last, found = slices.BinarySearch(n.IDs, id); !found {
		return -1
	}
	return n.last
}
