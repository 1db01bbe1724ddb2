// Package slurm runs jobs through sbatch, squeue and scancel. It knows nothing of what a job computes.
//
// A job is a ticket, which is a file that its worker reads. All files of a job lie in one shared
// folder and are written before it is submitted, so whatever is in Slurm's queue can be recognised
// by a later process, and adopted.
package slurm

import (
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

// Warning is the signal that a worker gets shortly before its time limit. A Go program that does
// not yet listen for it ignores it.
const Warning = syscall.SIGALRM

// SignalLag is ample for Slurm to signal all the processes of a job that it ends. It takes them one
// by one, and a worker may come after its children.
const SignalLag = time.Second

// A Shape is what the tasks of one job array have in common. What is zero is left to Slurm.
type Shape struct {
	// Kind is an identifier, which goes into the job's name.
	Kind   string
	CPUs   int
	Memory int64
	Time   time.Duration
}

// Files is the path of a job's files, without their endings. It is the last argument of the worker.
type Files string

const ticketEnding = ".ticket"

// Ticket is the file that says what to do.
func (f Files) Ticket() string { return string(f) + ticketEnding }

// Status is a file for the worker to write.
func (f Files) Status() string { return string(f) + ".status" }

// Log is the file that takes what the worker prints.
func (f Files) Log() string { return string(f) + ".log" }

// Remove clears up after a job that has ended.
func (f Files) Remove() {
	for _, path := range []string{f.Ticket(), f.Status(), f.Log()} {
		os.Remove(path)
	}
}

// A State is Slurm's word for what a job is doing, or how it ended.
type State string

// The states that are told apart.
const (
	Pending    State = "PENDING"
	Running    State = "RUNNING"
	Completing State = "COMPLETING"

	Completed   State = "COMPLETED"
	Failed      State = "FAILED"
	Cancelled   State = "CANCELLED"
	Timeout     State = "TIMEOUT"
	Deadline    State = "DEADLINE"
	OutOfMemory State = "OUT_OF_MEMORY"
	Preempted   State = "PREEMPTED"
	NodeFailed  State = "NODE_FAIL"
	BootFailed  State = "BOOT_FAIL"
	// Gone says that Slurm no longer lists the job. It forgets one some minutes after its end, and
	// at once if it is a task of an array that was cancelled while it waited.
	Gone State = "GONE"
)

func (s State) ended() bool {
	switch s {
	case Completed, Failed, Cancelled, Timeout, Deadline, OutOfMemory, Preempted, NodeFailed, BootFailed, Gone:
		return true
	}
	return false
}

// A Sighting is what the queue last showed of a job.
type Sighting struct {
	// ID is such as 1234_7. It is empty until the job is submitted.
	ID    string
	Files Files
	State State
	Node  string
	// Reason says why the job waits.
	Reason string
}

// ErrWithdrawn is the end of a job that the queue's contexts cancelled, or kept from starting.
var ErrWithdrawn = errors.New("withdrawn")

// A Job is one task of a job array, from the wish for it to its end.
type Job struct {
	// Ended is closed when the job has left the queue. Only then may the other fields be read.
	Ended chan struct{}
	// Err is ErrWithdrawn, or says why the job could not be submitted.
	Err error
	// Leftover says that the job was adopted when it had already stopped running.
	Leftover bool

	shape    Shape
	ticket   []byte
	sighting atomic.Pointer[Sighting]
	// cancelled says that this process has cancelled the job.
	cancelled bool
}

// Seen returns the last sighting.
func (j *Job) Seen() Sighting { return *j.sighting.Load() }

func (j *Job) end(err error) {
	j.Err = err
	close(j.Ended)
}
