package slurm

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"
)

// mostTasks is within Slurm's default MaxArraySize.
const mostTasks = 1000

// submit makes one array of the jobs of each shape.
func (q *Queue) submit(jobs []*Job) {
	var shapes []Shape
	alike := map[Shape][]*Job{}
	for _, job := range jobs {
		if alike[job.shape] == nil {
			shapes = append(shapes, job.shape)
		}
		alike[job.shape] = append(alike[job.shape], job)
	}
	for _, shape := range shapes {
		for array := range slices.Chunk(alike[shape], mostTasks) {
			err := ErrWithdrawn
			if q.admitting.Err() == nil {
				err = q.submitArray(shape, array)
			}
			if err != nil {
				endAll(array, err)
			}
		}
	}
}

func (q *Queue) submitArray(shape Shape, jobs []*Job) (err error) {
	array := namePrefix + shape.Kind + "-" + strings.ToLower(rand.Text()[:10])
	files := func(task int) Files { return filesOf(q.dir, array, strconv.Itoa(task)) }
	// A ticket says what to run, so nobody else may write one.
	errs := []error{os.MkdirAll(filepath.Dir(q.dir), 0o777), os.MkdirAll(q.dir, 0o700)}
	for task, job := range jobs {
		errs = append(errs, os.WriteFile(files(task).Ticket(), job.ticket, 0o600))
	}
	var id string
	if at := slices.IndexFunc(errs, func(err error) bool { return err != nil }); at >= 0 {
		err = errs[at]
	} else {
		id, err = q.sbatch(array, shape, len(jobs))
	}
	if err != nil {
		for task := range jobs {
			files(task).Remove()
		}
		return fmt.Errorf("its job was not submitted: %w", err)
	}
	for task, job := range jobs {
		q.follow(job, Sighting{ID: id + "_" + strconv.Itoa(task), Files: files(task), State: Pending})
	}
	q.log.Info("submitted", zap.String("array", id), zap.String("type", shape.Kind), zap.Int("jobs", len(jobs)))
	return nil
}

// The files of an array that is being submitted.
const (
	scriptEnding = ".sh"
	// sbatch prints to the receipt, so that is empty just while sbatch runs, even if this process is killed.
	receiptEnding = ".receipt"
)

// jobID allows for the lines that some sites' sbatch prints first.
var jobID = regexp.MustCompile(`(?m)^(\d+)(;.*)?$`)

func (q *Queue) sbatch(array string, shape Shape, tasks int) (id string, err error) {
	// In a file the script is whole even if this process is killed as sbatch starts.
	script := filepath.Join(q.dir, array+scriptEnding)
	defer os.Remove(script)
	if err := os.WriteFile(script, []byte(q.options.script(q.dir, array)), 0o600); err != nil {
		return "", err
	}
	receipt, err := os.Create(filepath.Join(q.dir, array+receiptEnding))
	if err != nil {
		return "", err
	}
	defer os.Remove(receipt.Name())
	defer receipt.Close()
	err = call(receipt, "sbatch", append(q.options.sbatchArguments(q.dir, array, shape, tasks), script)...)
	printed, readErr := io.ReadAll(io.NewSectionReader(receipt, 0, 1<<20)) // another run may have removed it
	if match := jobID.FindSubmatch(printed); err == nil && match != nil {
		return string(match[1]), nil
	} else if err == nil {
		err = errors.Join(fmt.Errorf("sbatch printed %q, and no job's ID", printed), readErr)
	}
	// An sbatch that was interrupted or timed out may have submitted the array all the same.
	_ = scancel(ownJobs(), "--name="+array) // if it did and this fails, the tasks find no tickets
	return "", err
}

// receiptWait bounds the wait for the sbatch of a killed process.
const receiptWait = 30 * time.Second

// awaitReceipts lets submissions that are under way reach the queue, so that they can be adopted.
func (q *Queue) awaitReceipts() {
	deadline := time.Now().Add(receiptWait)
	for _, path := range q.filesEnding(receiptEnding) {
		empty := func() bool {
			info, err := os.Stat(path)
			return err == nil && info.Size() == 0
		}
		if empty() {
			q.log.Info("waits for an earlier submission to reach the queue")
		}
		for empty() && time.Now().Before(deadline) {
			if time.Sleep(gather); q.ctx.Err() != nil {
				return
			}
		}
		os.Remove(path)
		os.Remove(strings.TrimSuffix(path, receiptEnding) + scriptEnding)
	}
}

func (q *Queue) filesEnding(ending string) (paths []string) {
	entries, _ := os.ReadDir(q.dir) // the first submission makes the folder
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ending) {
			paths = append(paths, filepath.Join(q.dir, entry.Name()))
		}
	}
	return paths
}

// adopt gives each wish the listed job that has its ticket, and returns the wishes that found none.
// A job that has completed counts too, since its result may have been too late for the caller to see.
func (q *Queue) adopt(wishes []*Job, listed listing) (unmet []*Job) {
	if len(wishes) == 0 {
		return nil
	}
	byTicket := map[string]Sighting{}
	for _, path := range q.filesEnding(ticketEnding) {
		seen, ok := listed[Files(strings.TrimSuffix(path, ticketEnding))]
		if !ok || q.live[seen.Files] != nil || seen.State.ended() && seen.State != Completed {
			continue
		}
		if ticket, err := os.ReadFile(path); err == nil && (byTicket[string(ticket)].ID == "" || !seen.State.ended()) {
			byTicket[string(ticket)] = seen
		}
	}
	for _, job := range wishes {
		if seen, ok := byTicket[string(job.ticket)]; ok {
			delete(byTicket, string(job.ticket))
			job.Leftover = seen.State == Completing || seen.State == Completed
			q.follow(job, seen)
		} else {
			unmet = append(unmet, job)
		}
	}
	if adopted := len(wishes) - len(unmet); adopted > 0 {
		q.log.Info("adopted from an earlier run", zap.Int("jobs", adopted))
	}
	return unmet
}

// litterAge is long enough for any live process to have dealt with a job that has ended.
const litterAge = 24 * time.Hour

// sweep removes the files of jobs that ended with no process to see it. It tells the time by the
// folder, which a submission has just changed.
func (q *Queue) sweep(listed listing) {
	folder, err := os.Stat(q.dir)
	if err != nil {
		return
	}
	for _, path := range q.filesEnding("") {
		_, isListed := listed[Files(strings.TrimSuffix(path, filepath.Ext(path)))]
		if info, err := os.Stat(path); err == nil && !isListed && folder.ModTime().Sub(info.ModTime()) > litterAge {
			os.Remove(path)
		}
	}
}
