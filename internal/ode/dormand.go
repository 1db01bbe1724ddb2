package ode

import "math"

// The defaults of SciPy's solve_ivp.
const relativeTolerance, absoluteTolerance = 1e-3, 1e-6

// Dormand and Prince's tableau. The last stage is at the result, so its row holds the weights.
var (
	dormandNodes = [...]float64{0, 1. / 5, 3. / 10, 4. / 5, 8. / 9, 1, 1}
	dormandRows  = [...][]float64{
		{},
		{1. / 5},
		{3. / 40, 9. / 40},
		{44. / 45, -56. / 15, 32. / 9},
		{19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729},
		{9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656},
		{35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84},
	}
	// dormandError is the weights of order 5 less those of order 4.
	dormandError = []float64{71. / 57600, 0, -71. / 16695, 71. / 1920, -17253. / 339200, 22. / 525, -1. / 40}
)

type dormand struct {
	field         Field
	times, states []float64
	slopes        [len(dormandNodes)][]float64
}

func newDormand(field Field, dimension int) stepper {
	m := &dormand{field: field, times: make([]float64, groupSize), states: make([]float64, dimension*groupSize)}
	for stage := range m.slopes {
		m.slopes[stage] = make([]float64, dimension*groupSize)
	}
	return m
}

func (m *dormand) attempt(paths []*path, _ bool) {
	n, d := len(paths), len(paths[0].y)
	for stage, row := range dormandRows {
		for k, p := range paths {
			m.times[k] = p.t + dormandNodes[stage]*p.h
			for i, y := range p.y {
				p.increment[i] = p.h * m.combine(row, i*n+k)
				m.states[i*n+k] = y + p.increment[i]
			}
		}
		m.field(m.slopes[stage][:d*n], m.times[:n], m.states[:d*n])
	}
	for k, p := range paths {
		squares := 0.0
		for i, y := range p.y {
			allowed := absoluteTolerance + relativeTolerance*max(math.Abs(y), math.Abs(m.states[i*n+k]))
			ratio := p.h * m.combine(dormandError, i*n+k) / allowed
			squares += ratio * ratio
		}
		p.excess = math.Sqrt(squares / float64(d))
		p.factor = math.Pow(p.excess, -1./5)
	}
}

func (m *dormand) combine(weights []float64, at int) (sum float64) {
	for stage, weight := range weights {
		sum += weight * m.slopes[stage][at]
	}
	return sum
}
