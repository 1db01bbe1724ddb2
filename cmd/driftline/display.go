package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"

	"github.com/driftline/driftline/runner"
)

// A display shows a run on standard error: its log, and the progress of slow stages as bars on a
// terminal and as lines elsewhere.
type display struct {
	log *zap.Logger
	// bars is nil off a terminal.
	bars    *mpb.Progress
	tracked map[string]*tracker
}

// A tracker follows one running stage.
type tracker struct {
	// The pace is measured from the first step seen, since a resumed stage does not start at zero.
	first   runner.Progress
	firstAt time.Time
	shownAt time.Time
	bar     *mpb.Bar
	caption atomic.Pointer[string]
}

const (
	barAfter  = 200 * time.Millisecond
	lineEvery = 5 * time.Second
	barSteps  = 1000
	// mostShown keeps the jobs of a large sweep from filling the screen.
	mostShown = 16
)

func newDisplay(levelName string) *display {
	d := &display{tracked: map[string]*tracker{}}
	level, _ := zapcore.ParseLevel(levelName) // the flag takes only levels
	var out io.Writer = os.Stderr
	if level <= zap.InfoLevel && term.IsTerminal(int(os.Stderr.Fd())) {
		d.bars = mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(30))
		out = d.bars
	}
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{
		TimeKey: "time", LevelKey: "level", NameKey: "stage", MessageKey: "message", ConsoleSeparator: " ",
		EncodeTime:     zapcore.TimeEncoderOfLayout(time.TimeOnly),
		EncodeLevel:    zapcore.CapitalLevelEncoder,
		EncodeDuration: func(d time.Duration, to zapcore.PrimitiveArrayEncoder) { to.AppendString(rounded(d).String()) },
	})
	d.log = zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(out)), level))
	return d
}

func (d *display) update(running []runner.Progress) {
	running = running[:min(len(running), mostShown)]
	ended := d.tracked
	d.tracked = make(map[string]*tracker, len(running))
	for _, progress := range running {
		t := ended[progress.Stage]
		if delete(ended, progress.Stage); t == nil {
			t = &tracker{shownAt: progress.Started}
		}
		d.tracked[progress.Stage] = t
		d.show(t, progress)
	}
	for _, t := range ended {
		if t.bar != nil {
			t.bar.Abort(true)
		}
	}
}

func (d *display) show(t *tracker, progress runner.Progress) {
	caption := t.describe(progress)
	t.caption.Store(&caption)
	switch {
	case d.bars == nil && time.Since(t.shownAt) >= lineEvery:
		t.shownAt = time.Now()
		d.log.Named(progress.Stage).Info(caption)
	case d.bars != nil && t.bar == nil && time.Since(t.shownAt) >= barAfter:
		// One step is held back, since a full bar would stop while its stage still runs.
		t.bar = d.bars.AddBar(barSteps+1,
			mpb.PrependDecorators(decor.Name(progress.Stage, decor.WCSyncSpaceR)),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return *t.caption.Load() })))
	}
	if t.bar != nil && progress.Total > 0 {
		t.bar.SetCurrent(int64(barSteps * min(float64(progress.Done)/float64(progress.Total), 1)))
	}
}

func (t *tracker) describe(progress runner.Progress) string {
	if progress.Total != t.first.Total || progress.Done < t.first.Done {
		t.first, t.firstAt = progress, time.Now()
	}
	text := "running for " + time.Since(progress.Started).Round(time.Second).String()
	if progress.Total > 0 {
		text = fmt.Sprintf("%d/%d", progress.Done, progress.Total)
	}
	if !math.IsNaN(progress.Loss) {
		text += fmt.Sprintf("  loss %.4g", progress.Loss)
	}
	if steps := progress.Done - t.first.Done; steps > 0 && progress.Done < progress.Total {
		left := float64(time.Since(t.firstAt)) * float64(progress.Total-progress.Done) / float64(steps)
		text += "  " + time.Duration(left).Round(time.Second).String() + " left"
	}
	return text
}

func (d *display) close() {
	if d.update(nil); d.bars != nil {
		d.bars.Wait()
	}
}

// rounded keeps about three digits of a duration.
func rounded(d time.Duration) time.Duration {
	switch {
	case d >= time.Minute:
		return d.Round(time.Second)
	case d >= time.Second:
		return d.Round(10 * time.Millisecond)
	}
	return max(d.Round(time.Millisecond), time.Millisecond)
}
