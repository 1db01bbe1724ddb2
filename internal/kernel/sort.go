package kernel

// sortLanes is Batcher's merge exchange (Knuth, Algorithm 5.2.2M) on whole rows.
func sortLanes[T Float](keys, payload []T) {
	lanes := Lanes[T]()
	n := len(keys) / lanes
	top := 1
	for 2*top < n {
		top *= 2
	}
	for p := top; p > 0; p /= 2 {
		for q, r, d := top, 0, p; q >= p; q, r, d = q/2, p, q-p {
			for row := 0; row+d < n; row++ {
				if row&p != r {
					continue
				}
				for i := row * lanes; i < (row+1)*lanes; i++ {
					if j := i + d*lanes; keys[j] < keys[i] {
						keys[i], keys[j] = keys[j], keys[i]
						if payload != nil {
							payload[i], payload[j] = payload[j], payload[i]
						}
					}
				}
			}
			if q == p {
				break
			}
		}
	}
}
