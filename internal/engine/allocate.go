package engine

// allocate places the scratch buffers and returns the rows that they need. It hands out the rows
// freed last, which are still in cache, and lets an instruction overwrite a source that dies with it.
// Shared values have rows of their own, since a chain still reads them while it writes later values.
func allocate(body []instruction) (rows int) {
	lastUse := map[*buffer]int{}
	for i := range body {
		for _, b := range body[i].scratch() {
			lastUse[b] = i
		}
	}
	type class struct {
		rows   int
		shared bool
	}
	live, classOf := map[*buffer]bool{}, map[*buffer]class{}
	free := map[class][]int{} // starts
	for i := range body {
		in := &body[i]
		if b := in.dst.buffer; b.space == scratchSpace && !live[b] {
			live[b], classOf[b] = true, class{b.rows, in.cols != samples}
			if dying := in.overwritable(func(source *buffer) bool { return lastUse[source] == i }); dying != nil {
				b.start, live[dying] = dying.start, false
			} else if starts := free[classOf[b]]; len(starts) > 0 {
				b.start, free[classOf[b]] = starts[len(starts)-1], starts[:len(starts)-1]
			} else {
				b.start, rows = rows, rows+b.rows
			}
		}
		for _, b := range in.scratch() {
			if lastUse[b] == i && live[b] {
				live[b], free[classOf[b]] = false, append(free[classOf[b]], b.start)
			}
		}
	}
	return rows
}

func (in *instruction) scratch() []*buffer {
	var buffers []*buffer
	for _, o := range [...]operand{in.dst, in.sources[0], in.sources[1], in.sources[2]} {
		if o.buffer != nil && o.space == scratchSpace {
			buffers = append(buffers, o.buffer)
		}
	}
	return buffers
}

// overwritable returns a dying source that the instruction reads only at the places that it writes.
func (in *instruction) overwritable(dies func(*buffer) bool) *buffer {
	aligned := func(o operand) bool { return o.rows == in.rows && o.row == 0 && o.rowStep == 1 && o.colStep == 1 }
	if !aligned(in.dst) {
		return nil
	}
	for _, candidate := range in.sources {
		ok := candidate.buffer != nil && candidate.space == scratchSpace && dies(candidate.buffer)
		for i, source := range in.sources {
			if source.buffer == candidate.buffer {
				ok = ok && aligned(source) && (in.op.elementwise() || i == 2)
			}
		}
		if ok {
			return candidate.buffer
		}
	}
	return nil
}
