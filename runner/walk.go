package runner

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/runner/internal/link"
	"github.com/driftline/driftline/runner/internal/schema"
	"github.com/driftline/driftline/runner/store"
)

// A walk takes the wanted stages in the order of the DAG and keys each. Runs and plans are walks.
type walk struct {
	pipeline  *config.Pipeline
	store     *store.Store
	nodes     []*node
	byAddress map[string]*node
	history   history
	// recordsSuffice takes a result whose objects were left in a remote for a hit, since its record keys what follows.
	recordsSuffice bool
	// outside holds each outside file as one traversal sees it.
	outside memo[string, *store.Outside]
}

// A node is a stage in a walk. Only its own visit writes to it.
type node struct {
	*config.Stage
	result Result
	forced bool
	text   string
	// attempts counts the traversals that were repeated for this node.
	attempts int

	dependents []*node
	pending    atomic.Int32
}

func newWalk(pipeline *config.Pipeline, options Options) (*walk, error) {
	named := make([]bool, len(pipeline.Stages))
	for _, target := range options.Targets {
		stages, err := pipeline.Select(target)
		if err != nil {
			output, notAnOutput := pipeline.Find(target)
			if notAnOutput != nil {
				return nil, err
			}
			stages = []*config.Stage{output.Stage}
		}
		for _, s := range stages {
			named[s.Index] = true
		}
	}

	w := &walk{pipeline: pipeline, byAddress: make(map[string]*node, len(pipeline.Stages))}
	var want func(s *config.Stage) *node
	want = func(s *config.Stage) *node {
		n := w.byAddress[s.Address]
		if n == nil {
			n = &node{Stage: s}
			for _, need := range s.Needs {
				upstream := want(need)
				upstream.dependents = append(upstream.dependents, n)
			}
			w.nodes, w.byAddress[s.Address] = append(w.nodes, n), n
		}
		return n
	}
	for _, s := range pipeline.Stages {
		if named[s.Index] || len(options.Targets) == 0 {
			want(s).forced = options.Force
		}
	}
	return w, nil
}

// lookers is how many stages are looked up at once. It is enough to hide a network file system's
// round trips, and costs nothing on a local one.
const lookers = 8

// remoteLookers hides the longer round trips to a remote.
const remoteLookers = 32

// traverse visits each node once all that it needs are done. A visit that has slow work to do
// returns it, and the node is done when that has run on a goroutine of its own.
func (w *walk) traverse(visit func(*node) (slow func())) {
	w.outside = memo[string, *store.Outside]{}
	ready := make(chan *node, len(w.nodes))
	var left sync.WaitGroup
	left.Add(len(w.nodes))
	for _, n := range w.nodes {
		if n.pending.Store(int32(len(n.Needs))); len(n.Needs) == 0 {
			ready <- n
		}
	}
	done := func(n *node) {
		for _, dependent := range n.dependents {
			if dependent.pending.Add(-1) == 0 {
				ready <- dependent
			}
		}
		left.Done()
	}
	count := lookers
	if w.store.Connected() {
		count = remoteLookers
	}
	for range count {
		go func() {
			for n := range ready {
				if slow := visit(n); slow != nil {
					go func() { slow(); done(n) }()
				} else {
					done(n)
				}
			}
		}()
	}
	left.Wait()
	close(ready)
}

// blocker returns a stage that n needs and that has no result, or nil.
func (w *walk) blocker(n *node) *node {
	for _, need := range n.Needs {
		if upstream := w.byAddress[need.Address]; upstream.result.Record == nil {
			return upstream
		}
	}
	return nil
}

// writeText names the content of a node's links, as far as it is known, and writes its job.
func (w *walk) writeText(n *node) (err error) {
	for _, l := range n.Links {
		if l.Content, err = w.contentOf(l); err != nil {
			return err
		}
	}
	n.text, err = n.Job.Text()
	return err
}

func (w *walk) contentOf(l *link.Link) (link.Content, error) {
	if l.Stage == "" {
		file, err := w.identify(l)
		if err != nil {
			return link.Content{}, err
		}
		return link.Content{Object: string(file.Object)}, nil
	}
	upstream := w.byAddress[l.Stage]
	if upstream.result.Record == nil {
		return link.Content{Object: schema.Unknown}, nil
	}
	output, err := upstream.output(l.Output)
	return contentOf(output), err
}

func (w *walk) identify(l *link.Link) (*store.Outside, error) {
	return w.outside.get(l.Origin, func() (*store.Outside, error) {
		if l.Pinned {
			return w.store.Identify(l.Origin, l.Extension)
		}
		return w.store.IdentifyInput(l.Origin, l.Extension)
	})
}

// output finds an output in the node's record.
func (n *node) output(name string) (store.Output, error) {
	output, ok := n.result.Record.Output(name)
	if !ok {
		declared, _ := n.Output(name)
		return output, fmt.Errorf("stage %s has no output %s with these settings. %s", n.Address, name, declared.Doc)
	}
	return output, nil
}

// settle gives a node the result in a record.
func (w *walk) settle(n *node, status Status, record *store.Record) {
	n.result.Status, n.result.Record = status, record
	for _, output := range record.Outputs {
		n.result.Outputs[output.Name] = w.store.Path(output.Object)
	}
	if record.Logged {
		n.result.Log = w.store.LogPath(n.result.Key)
	}
}

func (n *node) reset() {
	n.result = Result{Name: n.Address, Type: n.Type(), Outputs: map[string]string{}}
}

func (w *walk) report() *Report {
	report := &Report{Stages: make([]*Result, len(w.nodes))}
	for i, n := range w.nodes {
		report.Stages[i] = &n.result
		if record := n.result.Record; record != nil && w.store.Connected() {
			for _, output := range record.Outputs {
				if !w.store.Has(output) {
					delete(n.result.Outputs, output.Name)
				}
			}
		}
	}
	return report
}

// A memo computes each value once, however many goroutines ask.
type memo[K comparable, V any] struct {
	mutex  sync.Mutex
	values map[K]func() (V, error)
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	m.mutex.Lock()
	value := m.values[key]
	if value == nil {
		if m.values == nil {
			m.values = map[K]func() (V, error){}
		}
		value = sync.OnceValues(compute)
		m.values[key] = value
	}
	m.mutex.Unlock()
	return value()
}
