package schema

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/driftline/driftline/runner/stage"
)

// A job's text is a head of "word value" lines, and then a "name = JSON" line for each setting that
// is not absent, by name. JSON holds no raw line break and decodes to the value that it came from,
// so unequal settings never share a text.
const (
	typeWord    = "stage"
	versionWord = "version"
	engineWord  = "engine"
	streamWord  = "stream"
	equals      = " = "
)

// A Job is all that can reach a result.
type Job struct {
	Schema   *Schema
	Settings stage.Stage
	// Stream is zero if the stage draws nothing.
	Stream [32]byte
}

// Text writes the job. Every link in its settings must have its Object.
func (j *Job) Text() (string, error) {
	var text bytes.Buffer
	text.Grow(512)
	text.WriteString(typeWord + " " + j.Schema.Name + "\n" + versionWord + " " + strconv.Itoa(j.Schema.Version) + "\n")
	if j.Schema.Engine != 0 {
		fmt.Fprintln(&text, engineWord, j.Schema.Engine)
	}
	if j.Stream != [32]byte{} {
		fmt.Fprintf(&text, "%s %x\n", streamWord, j.Stream)
	}
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := j.Schema.Body.write(&text, encoder, "", reflect.ValueOf(j.Settings).Elem())
	return text.String(), err
}

func (b *Body) write(text *bytes.Buffer, encoder *json.Encoder, prefix string, settings reflect.Value) error {
	for _, f := range b.byName {
		value := settings.FieldByIndex(f.Index)
		if f.absent(value) {
			continue
		}
		text.WriteString(prefix + f.Name + equals)
		var err error
		if f.Role == Block {
			text.WriteString("{}\n")
			err = f.Body.write(text, encoder, prefix+f.Name+".", value.Elem())
		} else {
			err = encoder.Encode(value.Addr().Interface())
		}
		if err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	return nil
}

// absent also covers a zero that no user could have written.
func (f *Field) absent(value reflect.Value) bool {
	switch value.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Struct:
		return value.IsZero()
	case reflect.Int, reflect.Int64, reflect.Float64:
		return value.IsZero() && !f.Allows(0)
	case reflect.String:
		return value.IsZero() && f.OneOf != nil
	}
	return false
}

// Parse reverses Job.Text. It refuses a text that this build would not have written.
func Parse(text string, schema *Schema) (*Job, error) {
	job := &Job{Schema: schema, Settings: schema.New()}
	for _, line := range lines(text) {
		var err error
		if !line.head {
			err = schema.Body.read(reflect.ValueOf(job.Settings).Elem(), line.name, line.value)
		} else if line.name == streamWord && len(line.value) == hex.EncodedLen(len(job.Stream)) {
			_, err = hex.Decode(job.Stream[:], []byte(line.value))
		}
		if err != nil {
			return nil, fmt.Errorf("the job's %s: %w", line.name, err)
		}
	}
	if again, err := job.Text(); err != nil || again != text {
		return nil, fmt.Errorf("this build reads the job differently: %s", strings.Join(Changes(text, again), "; "))
	}
	return job, nil
}

func (b *Body) read(settings reflect.Value, path, text string) error {
	name, rest, nested := strings.Cut(path, ".")
	f := b.Field(name)
	if f == nil || nested && f.Role != Block {
		return fmt.Errorf("this build has no setting %q", path)
	}
	value := settings.FieldByIndex(f.Index)
	if f.Role != Block {
		return json.Unmarshal([]byte(text), value.Addr().Interface())
	}
	if value.IsNil() {
		value.Set(reflect.New(f.Type.Elem()))
	}
	if nested {
		return f.Body.read(value.Elem(), rest, text)
	}
	return nil
}

type line struct {
	name, value string
	head        bool
}

func lines(text string) []line {
	var all []line
	for written := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSuffix(written, "\n"), " ")
		value, setting := strings.CutPrefix(value, "= ")
		all = append(all, line{name, value, !setting})
	}
	return all
}
