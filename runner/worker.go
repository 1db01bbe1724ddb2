package runner

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/driftline/driftline/runner/internal/replace"
	"github.com/driftline/driftline/runner/internal/schema"
	"github.com/driftline/driftline/runner/slurm"
	"github.com/driftline/driftline/runner/stage"
	"github.com/driftline/driftline/runner/store"
)

// A ticket is all that a worker is told.
type ticket struct {
	// Build is the hash of the executable that wrote the ticket.
	Build string `json:"build"`
	Type  string `json:"type"`
	Text  string `json:"text"`
	// Paths are bytes, since JSON's strings hold only UTF-8.
	Cache []byte `json:"cache"`
	Dir   []byte `json:"dir"`
}

// An outcome is how a worker ended. It is empty while the worker runs, and so if it was killed.
type outcome string

const (
	succeeded outcome = "succeeded"
	stopped   outcome = "stopped"
	erred     outcome = "failed"
)

// A status is all that a worker tells, besides its log.
type status struct {
	Done  int `json:"done"`
	Total int `json:"total"`
	// Loss is in bits, since JSON has no NaN.
	Loss uint64 `json:"loss"`
	// Advanced says that the worker has saved a checkpoint other than the one that it began with.
	Advanced bool    `json:"advanced,omitzero"`
	Outcome  outcome `json:"outcome,omitzero"`
	Logged   bool    `json:"logged,omitzero"`

	Error     string         `json:"error,omitzero"`
	Problem   *stage.Problem `json:"problem,omitzero"`
	Transient bool           `json:"transient,omitzero"`
}

// statusEvery is how often a worker writes its progress, and the run reads it.
const statusEvery = 2 * time.Second

func readJSON[T any](path string) (value T, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	return value, err
}

// executableHash tells builds apart, which Build does not for those between releases. It is
// remembered, since the file may be replaced while this process lives.
var executableHash = sync.OnceValues(func() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
})

// A worker computes one ticket on a node.
type worker struct {
	files slurm.Files
	log   *zap.Logger
	gauge *gauge
	// warning ends when the time limit is near.
	warning context.Context
	// written is the last status in the file.
	written  status
	advanced atomic.Bool
}

// Work is what a Slurm job does. The files are the last argument that Slurm.Worker was given, and
// the types those that the pipeline was loaded with. It logs to standard error, which the run shows.
// If ctx is cancelled, or the time limit is near, a training saves a checkpoint and stops.
func Work(ctx context.Context, files string, types []stage.Type) error {
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{
		LevelKey: "level", MessageKey: "message", ConsoleSeparator: " ",
		EncodeLevel: zapcore.CapitalLevelEncoder, EncodeDuration: zapcore.StringDurationEncoder,
	})
	w := &worker{files: slurm.Files(files), gauge: newGauge(""), log: zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), zap.DebugLevel))}
	order, err := readJSON[ticket](w.files.Ticket())
	if err != nil {
		return fmt.Errorf("cannot read the job: %w", err)
	}
	var unlisten func()
	w.warning, unlisten = signal.NotifyContext(context.Background(), slurm.Warning)
	defer unlisten()
	// A job that was requeued has the status of its last attempt.
	if err := w.write(status{}); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stopWriting := every(statusEvery, func() { _ = w.write(status{}) }) // progress is only a courtesy
	logged, err := w.compute(ctx, stop, order, types)
	stopWriting()

	end := status{Outcome: succeeded, Logged: logged}
	if err != nil && ctx.Err() != nil {
		end.Outcome, err = stopped, nil
	} else if err != nil {
		end.Outcome, end.Error, end.Transient = erred, err.Error(), transient(err)
		if problem, ok := errors.AsType[stage.Problem](err); ok {
			end.Problem = &problem
		}
	}
	return errors.Join(err, w.write(end))
}

// write adds the progress to a status.
func (w *worker) write(now status) error {
	var loss float64
	now.Done, now.Total, loss = w.gauge.get()
	if now.Loss, now.Advanced = math.Float64bits(loss), w.advanced.Load(); now == w.written {
		return nil
	}
	w.written = now
	return replace.File(w.files.Status(), func(to io.Writer) error { return json.NewEncoder(to).Encode(now) })
}

func (w *worker) compute(ctx context.Context, stop func(), order ticket, types []stage.Type) (logged bool, err error) {
	declared, err := order.schema(types)
	if err != nil {
		return false, err
	}
	cache, err := store.Begin(string(order.Cache))
	if err != nil {
		return false, err
	}
	defer cache.Close()
	cpus := min(slurm.CPUs(), runtime.GOMAXPROCS(0))
	e := &execution{cpus: func() int { return cpus }, computed: func() {}, signalLag: slurm.SignalLag, task: &task{
		store: cache, schema: declared, text: order.Text, key: store.KeyOf(order.Text), dir: string(order.Dir),
		gauge: w.gauge, log: w.log, failing: func(error) {},
	}}

	// The warning only asks for a checkpoint, so a stage that saves none has all its time.
	context.AfterFunc(w.warning, func() { e.due.Store(true) })
	first := cache.CheckpointName(e.key)
	e.checkpointed = func() {
		if cache.CheckpointName(e.key) != first {
			w.advanced.Store(true)
		}
		if w.warning.Err() != nil && w.advanced.Load() {
			stop()
		}
	}
	_, err = e.run(ctx)
	return e.logged, err
}

// schema finds the ticket's stage type, unless the ticket is of another build.
func (t ticket) schema(types []stage.Type) (*schema.Schema, error) {
	if build, err := executableHash(); err != nil {
		return nil, err
	} else if build != t.Build {
		return nil, errors.New("the job was refused, since the program on the node is another build than the one that submitted it. " +
			"Run again, and do not replace the program while jobs wait")
	}
	for _, declared := range types {
		if declared.Name == t.Type {
			return schema.Of(declared)
		}
	}
	return nil, fmt.Errorf("the worker has no stage type %s", t.Type)
}
