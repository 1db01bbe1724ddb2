package config

import (
	"math"
	"reflect"
	"strconv"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/hashicorp/hcl/v2"

	"github.com/driftline/driftline/runner/internal/schema"
	"github.com/driftline/driftline/runner/stage"
)

// resourcesBlock declares the block that any stage may have.
type resourcesBlock struct {
	CPUs   int    `attr:"cpus" min:"1" max:"65536" doc:"How many the stage holds"`
	Memory string `attr:"memory" doc:"How much it needs, such as \"8GB\""`
	Time   string `attr:"time" doc:"How long it may take, such as \"2h\""`
}

var resourcesBody = sync.OnceValue(func() *schema.Body {
	body, _ := schema.BodyOf(reflect.TypeFor[*resourcesBlock]()) // the declaration above is sound
	return body
})

func (l *loader) setResources(s *Stage, ctx *hcl.EvalContext) {
	block := nested(s.block, schema.Resources)
	if block == nil {
		return
	}
	var written resourcesBlock
	d := decoder{report: &l.report, ctx: ctx}
	d.body(block, resourcesBody(), reflect.ValueOf(&written).Elem())
	s.Resources.CPUs = written.CPUs
	invalid := func(name, example string) {
		l.add(diagnose(block, stage.Problem{Attribute: name, Summary: "Invalid value for " + name, Remedy: "Give it a unit, as in " + example + "."}))
	}
	if written.Memory != "" {
		bytes, err := humanize.ParseBytes(written.Memory)
		if _, bare := strconv.ParseFloat(written.Memory, 64); err != nil || bare == nil || bytes > math.MaxInt64 {
			invalid("memory", `"500MB" or "4GiB"`)
		}
		s.Resources.Memory, s.Resources.MemoryWritten = max(s.Resources.Memory, int64(bytes)), true
	}
	if written.Time != "" {
		var err error
		if s.Resources.Time, err = time.ParseDuration(written.Time); err != nil || s.Resources.Time <= 0 {
			invalid("time", `"45m" or "2h30m"`)
		}
	}
}
