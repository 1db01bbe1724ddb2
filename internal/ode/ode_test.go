package ode

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/driftline/driftline/internal/parallel"
)

// An equation gives the slope at one point.
type equation func(t float64, y []float64) []float64

func (f equation) problem(times []float64, points ...[]float64) Problem {
	p := Problem{Times: times, Method: GaussLegendre, Initial: make([][]float64, len(points[0]))}
	for _, point := range points {
		for i, value := range point {
			p.Initial[i] = append(p.Initial[i], value)
		}
	}
	p.NewField = func() Field {
		point := make([]float64, len(p.Initial))
		return func(dst, times, y []float64) {
			for k, t := range times {
				for i := range point {
					point[i] = y[i*len(times)+k]
				}
				for i, slope := range f(t, point) {
					dst[i*len(times)+k] = slope
				}
			}
		}
	}
	return p
}

func try(ctx context.Context, p Problem, threads int) ([][]float64, error) {
	pool := parallel.NewPool(func() int { return threads })
	defer pool.Close()
	return Solve(ctx, pool, p)
}

func solve(t testing.TB, p Problem) [][]float64 {
	t.Helper()
	columns, err := try(t.Context(), p, 1)
	if err != nil {
		t.Fatal(err)
	}
	return columns
}

func grid(end float64, steps int) (times []float64) {
	for i := range steps + 1 {
		times = append(times, end*float64(i)/float64(steps))
	}
	return times
}

var (
	lotkaVolterra equation = func(_ float64, y []float64) []float64 { return []float64{y[0] * (y[1] - 2), y[1] * (1 - y[0])} }
	oscillator    equation = func(_ float64, y []float64) []float64 { return []float64{-y[1], y[0]} }
	pendulum      equation = func(_ float64, y []float64) []float64 { return []float64{-math.Sin(y[1]), y[0]} }
	square        equation = func(_ float64, y []float64) []float64 { return []float64{y[0] * y[0]} }
)

func extendedPendulum(_ float64, y []float64) []float64 {
	u, v, r := y[0], y[1], y[2]
	hu, hv, hr := u+r-3*u*u-v*v, math.Sin(v)-2*u*v, u
	return []float64{-hv - 2*v*hr, hu + 2*u*hr, 2*v*hu - 2*u*hv}
}

func chargedParticle(_ float64, y []float64) []float64 {
	r := math.Hypot(y[2], y[3])
	e := 0.01 / (r * r * r)
	return []float64{e*y[2] + r*y[1], e*y[3] - r*y[0], y[0], y[1]}
}

func ablowitzLadik(_ float64, y []float64) []float64 {
	u, v, slope := y[:20], y[20:], make([]float64, 40)
	for k := range 20 {
		weight := 400 + u[k]*u[k] + v[k]*v[k]
		slope[k] = 800*v[k] - weight*(v[(k+1)%20]+v[(k+19)%20])
		slope[20+k] = weight*(u[(k+1)%20]+u[(k+19)%20]) - 800*u[k]
	}
	return slope
}

func wave() []float64 {
	start := make([]float64, 40)
	for k := range 20 {
		start[k] = 2 + 0.2*math.Cos(2*math.Pi*float64(k+1)/20)
	}
	return start
}

func twoBodies(_ float64, y []float64) []float64 {
	dx, dy := y[6]-y[4], y[7]-y[5]
	pull := math.Pow(math.Hypot(dx, dy), -3)
	return []float64{pull * dx, pull * dy, -pull * dx, -pull * dy, y[0], y[1], y[2], y[3]}
}

// The values come from an independent integration at tolerance 1e-13, rounded to ten places.
func TestReferenceValues(t *testing.T) {
	for name, c := range map[string]struct {
		f     equation
		start []float64
		end   float64
		want  map[int]float64
	}{
		"Lotka-Volterra":    {lotkaVolterra, []float64{1, 0.8}, 10, map[int]float64{0: 0.6254250784, 1: 0.8676848295}},
		"extended pendulum": {extendedPendulum, []float64{0, 2, 4.2}, 10, map[int]float64{0: -1.5031314310, 1: 1.1451286967, 2: 3.7707238309}},
		"charged particle": {chargedParticle, []float64{1, 0.5, 0.5, 1}, 10,
			map[int]float64{0: -0.2855922159, 1: 1.0835116772, 2: -1.3315263253, 3: -0.9267890300}},
		"Ablowitz-Ladik": {ablowitzLadik, wave(), 1, map[int]float64{0: -0.5825631814, 20: 2.0434374026}},
		"two bodies":     {twoBodies, []float64{0.3, 0, -0.3, 0, 0.5, 0.2, 0.5, 1.8}, 6, map[int]float64{4: 0.5374584503, 5: 1.1315244541}},
	} {
		for _, steps := range []int{1, 100} {
			got := solve(t, c.f.problem(grid(c.end, steps), c.start))
			for i, want := range c.want {
				if math.Abs(got[i][steps]-want) > 1e-10 {
					t.Errorf("%s at %d times: coordinate %d is %.12f, want %.10f", name, steps, i, got[i][steps], want)
				}
			}
		}
	}
}

// The lattice's fast modes start at rounding level, where a step too long for them is easily missed.
func TestChosenStepsAgreeWithShortOnes(t *testing.T) {
	p := equation(ablowitzLadik).problem([]float64{3}, wave())
	chosen := solve(t, p)
	p.Step = 1e-3
	for i, want := range solve(t, p) {
		if math.Abs(chosen[i][0]-want[0]) > 2e-11 {
			t.Fatalf("coordinate %d is %v, want %v", i, chosen[i][0], want[0])
		}
	}
}

func TestClosedForms(t *testing.T) {
	scalar := func(f func(t, y float64) float64) equation {
		return func(t float64, y []float64) []float64 { return []float64{f(t, y[0])} }
	}
	kepler := func(_ float64, y []float64) []float64 {
		pull := math.Pow(math.Hypot(y[0], y[1]), -3)
		return []float64{y[2], y[3], -pull * y[0], -pull * y[1]}
	}
	for name, c := range map[string]struct {
		f                     equation
		start                 []float64
		from, end, want, unit float64
	}{
		"at rest":         {oscillator, []float64{0, 0}, 0, 5, 0, 1},
		"1000 radians":    {oscillator, []float64{1, 0}, 0, 1000, math.Cos(1000), 1},
		"tiny units":      {oscillator, []float64{1e-20, 0}, 0, 30, 1e-20 * math.Cos(30), 1e-20},
		"huge units":      {oscillator, []float64{1e20, 0}, 0, 30, 1e20 * math.Cos(30), 1e20},
		"Unix times":      {oscillator, []float64{1, 0}, 1.7e9, 1.7e9 + 30, math.Cos(30), 1},
		"forced from 0":   {scalar(func(t, _ float64) float64 { return math.Sin(t) }), []float64{0}, 0, 50, 1 - math.Cos(50), 1},
		"stiff":           {scalar(func(t, y float64) float64 { return -1000*(y-math.Cos(t)) - math.Sin(t) }), []float64{3}, 0, 4, math.Cos(4), 1},
		"near a pole":     {square, []float64{1}, 0, 0.999, 1 / (1 - 0.999), 1000},
		"kink":            {scalar(func(t, _ float64) float64 { return math.Abs(t - 1.3) }), []float64{0}, 0, 3, (1.3*1.3 + 1.7*1.7) / 2, 1},
		"jump in time":    {scalar(func(t, _ float64) float64 { return max(0, math.Copysign(1, t-100.3)) }), []float64{0}, 0, 103, 2.7, 1},
		"jump in state":   {scalar(func(_, y float64) float64 { return 2 + math.Copysign(1, y-1) }), []float64{0}, 0, 2, 4, 1},
		"eccentric orbit": {kepler, []float64{1.99, 0, 0, math.Sqrt(0.01 / 1.99)}, 0, 6 * math.Pi, 1.99, 1},
		"rounding noise": {func(_ float64, y []float64) []float64 {
			return []float64{-y[1], y[0], 1e3 * (y[0]*y[0] + y[1]*y[1] - 1)}
		}, []float64{1, 0, 0}, 0, 30, math.Cos(30), 1},
	} {
		p, calls := c.f.problem([]float64{c.end}, c.start), 0
		p.Start = c.from
		field := p.NewField()
		p.NewField = func() Field { return func(dst, t, y []float64) { calls++; field(dst, t, y) } }
		got, err := try(t.Context(), p, 1)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		miss := math.Abs(got[0][0]-c.want) / c.unit
		t.Logf("%s: error %.1e in %d calls", name, miss, calls)
		if miss > 1e-10 || calls > 100_000 {
			t.Errorf("%s: got %v in %d calls, want %v", name, got[0][0], calls, c.want)
		}
	}
}

func TestOrders(t *testing.T) {
	stages := func(s int) Method { return Method{func(f Field, d int) stepper { return newGauss(f, d, s) }} }
	// The clock t² makes the equation depend on time, and so tests the nodes.
	chirp := equation(func(t float64, y []float64) []float64 { return []float64{-2 * t * y[1], 2 * t * y[0]} })
	for _, c := range []struct {
		method      Method
		f           equation
		end, angle  float64
		step, order float64
	}{
		{stages(1), chirp, 2, 4, 0.02, 2},
		{stages(2), chirp, 2, 4, 0.05, 4},
		{stages(4), chirp, 2, 4, 0.2, 8},
		{GaussLegendre, oscillator, 400, 400, 4, 16},
		{DormandPrince, chirp, 2, 4, 0.02, 5},
	} {
		miss := func(step float64) float64 {
			p := c.f.problem([]float64{c.end}, []float64{1, 0})
			p.Method, p.Step = c.method, step
			got := solve(t, p)
			return math.Hypot(got[0][0]-math.Cos(c.angle), got[1][0]-math.Sin(c.angle))
		}
		if order := math.Log2(miss(c.step) / miss(c.step/2)); math.Abs(order-c.order) > 0.3 {
			t.Errorf("measured order %.2f, want %v", order, c.order)
		}
	}
}

func TestEnergy(t *testing.T) {
	drift := func(method Method, step float64) (worst float64) {
		p := pendulum.problem(grid(5000, 500), []float64{0, 2})
		p.Method, p.Step = method, step
		got := solve(t, p)
		for i, momentum := range got[0] {
			worst = max(worst, math.Abs(momentum*momentum/2-math.Cos(got[1][i])+math.Cos(2)))
		}
		return worst
	}
	if fixed, chosen := drift(GaussLegendre, 0.5), drift(GaussLegendre, 0); max(fixed, chosen) > 1e-12 {
		t.Errorf("the energy moved by %g with fixed steps and by %g with chosen ones", fixed, chosen)
	}
	if moved := drift(DormandPrince, 0); moved < 1e-2 {
		t.Errorf("RK45 moved the energy by only %g, so this test shows nothing", moved)
	}
}

func TestDormandPrinceMeetsItsTolerance(t *testing.T) {
	p := oscillator.problem([]float64{10}, []float64{1, 0})
	p.Method = DormandPrince
	if miss := math.Abs(solve(t, p)[0][0] - math.Cos(10)); miss > 5e-3 || miss < 1e-5 {
		t.Errorf("the error is %g, which does not suit a tolerance of 1e-3", miss)
	}
}

func TestSumsAreCompensated(t *testing.T) {
	p := equation(func(float64, []float64) []float64 { return []float64{1e-3} }).problem([]float64{1}, []float64{1e9})
	p.Step = 1e-5 // each increment is below half a unit in the last place
	if got := solve(t, p)[0][0]; got != 1e9+1e-3 {
		t.Errorf("got 1e9 + %g", got-1e9)
	}
}

func TestPathsAreIndependent(t *testing.T) {
	var points [][]float64
	for k := range 75 {
		points = append(points, []float64{1, 0.1 + float64(k)/20})
	}
	for _, method := range []Method{GaussLegendre, DormandPrince} {
		p := lotkaVolterra.problem([]float64{0, 0.5, 0.5, 3}, points...)
		p.Method = method
		together, err := try(t.Context(), p, 3)
		if err != nil {
			t.Fatal(err)
		}
		for k, point := range points {
			p := lotkaVolterra.problem(p.Times, point)
			p.Method = method
			for row, want := range solve(t, p)[1] {
				if got := together[1][row*len(points)+k]; got != want {
					t.Fatalf("path %d, time %d: %v among the others, %v alone", k, row, got, want)
				}
			}
		}
	}
}

func TestFailures(t *testing.T) {
	points := slices.Repeat([][]float64{{-1}}, 100)
	points[40], points[90] = []float64{0.5}, []float64{1}
	fixed, explicit := square.problem([]float64{3}, points...), square.problem([]float64{3}, points...)
	fixed.Step, explicit.Method = 0.01, DormandPrince
	root := equation(func(t float64, _ []float64) []float64 { return []float64{math.Sqrt(2 - t)} })
	friction := equation(func(_ float64, y []float64) []float64 { return []float64{-math.Copysign(1, y[0])} })
	for name, c := range map[string]struct {
		Problem
		path  int
		cause error
	}{
		"pole":       {square.problem([]float64{3}, points...), 40, ErrBlowUp},
		"fixed step": {fixed, 40, ErrLargeStep},
		"RK45":       {explicit, 40, ErrBlowUp},
		"domain":     {root.problem([]float64{3}, []float64{0}), 0, ErrBlowUp},
		"chatter":    {friction.problem([]float64{3}, []float64{2}), 0, ErrStiff},
	} {
		_, err := try(t.Context(), c.Problem, 2)
		if f, ok := errors.AsType[*Failure](err); !ok || f.Path != c.path || math.Abs(f.Time-2) > 0.02 || !errors.Is(err, c.cause) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for _, times := range [][]float64{nil, {-1}, {2, 1}} {
		if _, err := try(t.Context(), square.problem(times, []float64{0}), 1); err == nil {
			t.Errorf("the times %v were accepted", times)
		}
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p := oscillator.problem([]float64{1, 1e7}, []float64{1, 0})
	p.Progress = func(int, int) { cancel() }
	if _, err := try(ctx, p, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkAblowitzLadik(b *testing.B) {
	p := equation(ablowitzLadik).problem(grid(5, 500), wave())
	for b.Loop() {
		solve(b, p)
	}
}
