package kernel

func matMul[T Float](c *Call[T]) {
	for r := range c.Rows {
		dst := c.Dst.row(r, c.Cols)
		if c.C.Data == nil {
			clear(dst)
		} else {
			for i := range dst {
				dst[i] = *c.C.at(r, i)
			}
		}
		k := 0
		for ; k+4 <= c.Depth; k += 4 { // four terms for each load and store of dst
			a0, a1, a2, a3 := *c.A.at(r, k), *c.A.at(r, k+1), *c.A.at(r, k+2), *c.A.at(r, k+3)
			b0, b1, b2, b3 := c.B.row(k, c.Cols), c.B.row(k+1, c.Cols), c.B.row(k+2, c.Cols), c.B.row(k+3, c.Cols)
			for i, sum := range dst {
				dst[i] = sum + a0*b0[i] + a1*b1[i] + a2*b2[i] + a3*b3[i]
			}
		}
		for ; k < c.Depth; k++ {
			a := *c.A.at(r, k)
			for i, b := range c.B.row(k, c.Cols) {
				dst[i] += a * b
			}
		}
	}
}

func dots[T Float](c *Call[T]) {
	for r := range c.Rows {
		for k := range c.Depth {
			*c.Dst.at(r, k) += dot(c.A.row(r, c.Cols), c.B.row(k, c.Cols))
		}
	}
}

func rowDot[T Float](c *Call[T]) {
	for r := range c.Rows {
		*c.Dst.at(r, 0) += dot(c.A.row(r, c.Cols), c.B.row(r, c.Cols))
	}
}

func colDot[T Float](c *Call[T]) {
	dst := c.Dst.row(0, c.Cols)
	clear(dst)
	for r := range c.Rows {
		a, b := c.A.row(r, c.Cols), c.B.row(r, c.Cols)
		for i := range dst {
			dst[i] += a[i] * b[i]
		}
	}
}

func dot[T Float](a, b []T) (sum T) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

func rowSum[T Float](c *Call[T]) {
	for r := range c.Rows {
		var sum T
		for _, x := range c.A.row(r, c.Cols) {
			sum += x
		}
		*c.Dst.at(r, 0) += sum
	}
}

func rowMax[T Float](c *Call[T]) {
	for r := range c.Rows {
		most := max(*c.Dst.at(r, 0), 0)
		for _, x := range c.A.row(r, c.Cols) {
			if x > most {
				most = x
			}
		}
		*c.Dst.at(r, 0) = most
	}
}

func transpose[T Float](c *Call[T]) {
	for r := range c.Rows {
		for i, x := range c.A.row(r, c.Cols) {
			c.Dst.Data[i*c.Dst.RowStride+r] = x
		}
	}
}
