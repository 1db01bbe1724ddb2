package command

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/observation"
	"github.com/driftline/driftline/runner/stage"
)

func (s *settings) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	dir, err := s.prepare(env)
	if err != nil {
		return nil, err
	}
	program := filepath.Join(dir, s.Arguments[0])
	if s.Program.Content.Given() {
		program = s.Program.Path()
	}
	command := exec.CommandContext(ctx, program, s.Arguments[1:]...)
	command.Dir, command.Env = dir, s.environment(env.Stream)
	if err := execute(command, env.Transcript); err != nil {
		return nil, fmt.Errorf("%s: %w", s.Arguments[0], err)
	}
	for _, name := range sortedKeys(s.Outputs) {
		if err := s.keep(env, name, dir); err != nil {
			return nil, err
		}
	}
	return s.chains(), nil
}

// prepare makes the program's folder. It gets copies, so that nothing it does can harm the cache.
func (s *settings) prepare(env *stage.Env) (dir string, err error) {
	if dir, err = env.Scratch(); err != nil {
		return "", err
	}
	// The folder lies deep enough for the copies of files such as ../tools/fit.py.
	depth := 0
	for _, file := range s.Files {
		depth = max(depth, strings.Count(placeOf(file), "../"))
	}
	dir = filepath.Join(dir, strings.Repeat("_/", depth))
	errs := []error{os.MkdirAll(dir, 0o777)}
	for name := range s.Inputs {
		errs = append(errs, place(s.Inputs[name], filepath.Join(dir, s.inputPath(name))))
	}
	for _, file := range s.Files {
		// Linux refuses to run a script that a process forked meanwhile still holds open for writing.
		isProgram := file.Name == path.Clean(s.Arguments[0])
		if isProgram {
			syscall.ForkLock.RLock()
		}
		errs = append(errs, place(file.Content, filepath.Join(dir, placeOf(file))))
		if isProgram {
			syscall.ForkLock.RUnlock()
		}
	}
	for _, output := range s.Outputs {
		errs = append(errs, os.MkdirAll(filepath.Dir(filepath.Join(dir, output)), 0o777))
	}
	return dir, errors.Join(errs...)
}

// place makes every copy executable, since the original's mode is not in the key.
func place(content stage.Input, at string) error {
	original, err := content.Path()
	if err != nil {
		return err
	}
	from, err := os.Open(original)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := os.MkdirAll(filepath.Dir(at), 0o777); err != nil {
		return err
	}
	to, err := os.OpenFile(at, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o777)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

func (s *settings) environment(stream [32]byte) []string {
	variables := []string{} // nil would pass on all of ours
	for _, name := range []string{"PATH", "HOME", "TMPDIR"} {
		if value, set := os.LookupEnv(name); set {
			variables = append(variables, name+"="+value)
		}
	}
	for _, name := range sortedKeys(s.Env) {
		variables = append(variables, name+"="+s.Env[name])
	}
	if s.Seeded {
		// R takes no more than 31 bits.
		variables = append(variables, fmt.Sprint("DRIFTLINE_SEED=", binary.BigEndian.Uint32(stream[:])>>1))
	}
	return variables
}

// grace is how long a program has to end once it is asked to.
const grace = 2 * time.Second

// execute runs a program, and ends all that it started.
func execute(command *exec.Cmd, transcript io.Writer) error {
	// With a pipe of our own, Wait does not wait for the children that hold its other end.
	printed, sink, err := os.Pipe()
	if err != nil {
		return err
	}
	defer printed.Close()
	command.Stdout, command.Stderr, command.WaitDelay = sink, sink, grace
	endChildren, err := start(command)
	if sink.Close(); err != nil {
		return err
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		if _, err := io.Copy(transcript, printed); err != nil {
			_, _ = io.Copy(io.Discard, printed) // a log that cannot be kept must not block the program
		}
	}()
	err = command.Wait()
	endChildren()
	_ = printed.SetReadDeadline(time.Now().Add(grace)) // for a daemon that left the group
	<-copied
	return err
}

func (s *settings) keep(env *stage.Env, name, dir string) error {
	written := filepath.Join(dir, s.Outputs[name])
	if info, err := os.Stat(written); err != nil || !info.Mode().IsRegular() {
		return stage.Problem{Attribute: "outputs", Summary: "Missing output " + name, Remedy: fmt.Sprintf(
			"%s ended without an error, but did not write the file %q in its working folder.", s.Arguments[0], s.Outputs[name])}
	}
	file, err := os.Open(written)
	if err != nil {
		return err
	}
	defer file.Close()
	return env.Keep(name, file)
}

// chains says which observation chain each output has. What the program made of observed data is
// marked as having lost its chain, unless like says otherwise.
func (s *settings) chains() stage.Outputs {
	observed := false
	for _, input := range s.Inputs {
		meta := input.Meta()
		observed = observed || meta[observation.Key] != "" || meta[observation.LostKey] != ""
	}
	outputs := stage.Outputs{}
	for name := range s.Outputs {
		var chain, lost string
		if like, keeps := s.Like[name]; keeps {
			meta := s.resolve(like).Meta()
			chain, lost = meta[observation.Key], meta[observation.LostKey]
		} else if !observed {
			continue
		} else if s.Like == nil || len(s.Like) > 0 {
			lost = "true"
		}
		outputs[name] = &formats.Table{Meta: map[string]string{observation.Key: chain, observation.LostKey: lost}}
	}
	return outputs
}
