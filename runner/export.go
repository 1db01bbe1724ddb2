package runner

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/runner/internal/link"
	"github.com/driftline/driftline/runner/store"
)

// An Exported is the outcome of one export block.
type Exported struct {
	Path string `json:"path"`
	// Written is false if the file was up to date, or if there is an Error.
	Written bool   `json:"written"`
	Error   string `json:"error,omitzero"`
}

// export carries out the export blocks whose stages have a result in this run. If an output turns
// out to be damaged, it asks for another traversal.
func (r *run) export() {
	earlier := r.exports
	r.exports = nil
	r.prefetch(r.ctx, r.exportedObjects())
	for _, block := range r.pipeline.Exports {
		n := r.byAddress[block.From.Stage.Address]
		if n == nil || n.result.Record == nil || r.ctx.Err() != nil {
			continue
		}
		outcome := Exported{Path: block.Path}
		output, err := n.output(block.From.Name)
		if err == nil {
			outcome.Written, err = (&Artifact{r.store, output}).export(r.store, block.Path, r.options.Overwrite)
		}
		if errors.Is(err, store.ErrDamaged) && n.attempts < mostAttempts {
			n.attempts++
			r.again.Store(true)
		}
		if err != nil {
			outcome.Error = err.Error()
		}
		for _, before := range earlier {
			outcome.Written = outcome.Written || before.Path == block.Path && before.Written
		}
		r.exports = append(r.exports, outcome)
	}
}

func (r *run) exportedObjects() (objects []store.Object) {
	for _, block := range r.pipeline.Exports {
		if n := r.byAddress[block.From.Stage.Address]; n != nil && n.result.Record != nil {
			if output, ok := n.result.Record.Output(block.From.Name); ok {
				objects = append(objects, output.Object)
			}
		}
	}
	return objects
}

// Export copies STAGE or STAGE.OUTPUT from the cache to a path, in the format of its extension. It runs
// nothing. Of the options it uses Cache, Remote, Log and Overwrite.
func Export(pipeline *config.Pipeline, name, path string, options Options) error {
	from, err := pipeline.Find(name)
	if err == nil {
		from, err = from.For(path)
	}
	if err != nil {
		return err
	}
	artifact, err := Locate(pipeline, "stage."+from.Stage.Address+"."+from.Name, options)
	if err != nil {
		return err
	}
	return withSession(pipeline, path, options, func(cache *store.Store, path string) (bool, error) {
		return artifact.export(cache, path, options.Overwrite)
	})
}

// Publish writes any content to a path, with the care of an export. Of the options it uses Cache and Overwrite.
func Publish(pipeline *config.Pipeline, path string, options Options, content func(io.Writer) error) error {
	return withSession(pipeline, path, options, func(cache *store.Store, path string) (bool, error) {
		written, err := cache.Export(path, "", options.Overwrite, content)
		return written, unwritten(path, err)
	})
}

func withSession(pipeline *config.Pipeline, path string, options Options, write func(cache *store.Store, absolute string) (bool, error)) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	cache, err := store.Begin(options.cacheOf(pipeline.Path))
	if err != nil {
		return err
	}
	defer cache.Close()
	_, err = write(cache, path)
	return err
}

// ErrNotWritten is wrapped by the error of an export that was rightly asked for, but failed or was refused.
var ErrNotWritten = errors.New("was not written")

func unwritten(path string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, store.ErrForeign), errors.Is(err, store.ErrEdited):
		err = fmt.Errorf("%w. Move it away, or pass --overwrite", err)
	}
	return fmt.Errorf("%s %w: %w", path, ErrNotWritten, err)
}

func (a *Artifact) export(cache *store.Store, path string, overwrite bool) (written bool, err error) {
	source := fmt.Sprint(a.output.Object, a.output.Meta)
	written, err = cache.Export(path, source, overwrite, func(w io.Writer) error {
		// Amended metadata has to be written into a file that can hold it.
		sameFormat := link.Extension(string(a.output.Object)) == link.Extension(path)
		if sameFormat && (len(a.output.Meta) == 0 || link.Extension(path) != link.TableExtension) {
			return a.copyTo(w)
		}
		table, err := a.Table()
		if err != nil {
			return err
		}
		return formats.Write(w, filepath.Base(path), table)
	})
	return written, unwritten(path, err)
}

func (a *Artifact) copyTo(w io.Writer) error {
	path, err := a.Path()
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}
