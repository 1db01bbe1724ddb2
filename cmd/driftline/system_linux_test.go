package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

const locklessFlag = "-lockless"

// becomeLockless, if the test binary is started with locklessFlag and a command line, runs that
// command with a flock that succeeds and does nothing, as on some network file systems.
func becomeLockless() {
	if len(os.Args) < 3 || os.Args[1] != locklessFlag {
		return
	}
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FLOCK, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	if err == nil {
		if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(program))); errno != 0 {
			err = errno
		}
	}
	if err == nil {
		err = unix.Exec(os.Args[2], os.Args[2:], os.Environ())
	}
	panic(err)
}

func TestLocksThatDoNothing(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	if output, err := exec.CommandContext(t.Context(), self, locklessFlag, binary, "version").CombinedOutput(); err != nil {
		t.Skipf("needs seccomp: %s", output)
	}
	if computed := crowd(t, self, locklessFlag); computed < 2 {
		t.Errorf("the shared stage was computed %d times, so the locks still worked", computed)
	}
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	p := newProject(t, study)
	clean := p.results(p.run("--cache", "clean"))
	disk := p.path("disk")
	p.must(os.Mkdir(disk, 0o777))
	for _, kilobytes := range []int{4, 12, 60, 140, 220} {
		if err := unix.Mount("tmpfs", disk, "tmpfs", 0, fmt.Sprintf("size=%dk", kilobytes)); err != nil {
			t.Skip("needs the right to mount a small file system:", err)
		}
		func() {
			defer func() { p.must(unix.Unmount(disk, unix.MNT_DETACH)) }()
			full := p.startRun("--cache", disk)
			if err := full.Wait(); err == nil || !strings.Contains(strings.ToLower(p.read(full.stderr)), "no space left") {
				t.Fatalf("on %d kB: %v\n%s", kilobytes, err, p.read(full.stderr))
			}
			_ = os.WriteFile(disk+"/filler", make([]byte, 1<<20), 0o666) // takes what the run gave back
			p.driftline("cache", "gc", "--cache", disk)
			p.must(unix.Mount("tmpfs", disk, "tmpfs", unix.MS_REMOUNT, "size=10m"))
			p.sameResults(p.run("--cache", disk), clean)
			p.driftline("cache", "verify", "--cache", disk)
		}()
	}
}

func TestBarsOnATerminal(t *testing.T) {
	t.Parallel()
	p := newProject(t, training)
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip("needs a pseudo-terminal:", err)
	}
	defer screen.Close()
	p.must(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	p.must(unix.IoctlSetWinsize(int(screen.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 100}))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	p.must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	p.must(err)
	run := exec.CommandContext(t.Context(), binary, "run", "p.hcl", "--var=steps=1000000")
	run.Dir, run.Stderr = p.dir, terminal
	p.must(run.Start())
	terminal.Close()
	shown, err := os.Create(p.path("shown"))
	p.must(err)
	defer shown.Close()
	copied := make(chan struct{})
	go func() { _, _ = io.Copy(shown, screen); close(copied) }()

	p.awaitText("shown", " left")
	p.must(run.Process.Signal(os.Interrupt))
	status := statusOf(run.Wait())
	<-copied
	for _, want := range []string{"data ran in", "fit  [", "/1000000  loss ", "saved a checkpoint"} {
		if !strings.Contains(p.read("shown"), want) || status != exitInterrupted {
			t.Errorf("exit status %d, or no %q in\n%s", status, want, p.read("shown"))
		}
	}
}
