//go:build unix

package command

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// start runs a program in a process group of its own, and returns a function that kills the group.
func start(command *exec.Cmd) (endChildren func(), err error) {
	guard, err := theGuard()
	if err != nil {
		return nil, err
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	if err := command.Start(); err != nil {
		return nil, err
	}
	group := -command.Process.Pid
	guard.watch(group, true)
	return func() {
		_ = syscall.Kill(group, syscall.SIGKILL) // the group is usually empty by now
		guard.watch(group, false)
	}, nil
}

// A guard is a small process that kills the running programs if this one is killed outright. It is
// told their groups after each change, and acts when its input ends.
type guard struct {
	mutex  sync.Mutex
	input  io.Writer
	groups []int
}

const guardScript = `while read -r line; do groups=$line; done; for group in $groups; do kill -s KILL -- "$group"; done`

var theGuard = sync.OnceValues(func() (*guard, error) {
	shell := exec.Command("/bin/sh", "-c", guardScript)
	shell.Dir, shell.Env, shell.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setpgid: true}
	input, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	return &guard{input: input}, err
})

func (g *guard) watch(group int, running bool) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if running {
		g.groups = append(g.groups, group)
	} else {
		g.groups = slices.DeleteFunc(g.groups, func(other int) bool { return other == group })
	}
	fmt.Fprintln(g.input, strings.Trim(fmt.Sprint(g.groups), "[]"))
}
