//go:build !unix

package command

import "os/exec"

// start runs a program. Without process groups, its children are not ended with it.
func start(command *exec.Cmd) (endChildren func(), err error) {
	return func() {}, command.Start()
}
