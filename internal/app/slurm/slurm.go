// Package slurm submits a sweep's trials to Slurm as a job array, and runs one of them there.
package slurm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/device"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/track"
)

// Command is the hidden one that each task of the array runs. It should call [Run].
const Command = "slurm-trial"

// script is the same for every job, so no name or setting is ever read by a shell.
// With exec, it is caplab that gets Slurm's SIGTERM.
const script = "#!/bin/sh\nexec \"$@\"\n"

// A job is a sweep as it was submitted. Editing its experiment's file changes nothing that is queued.
type job struct {
	// Dir is the folder from which relative paths start.
	Dir, Runs, Cache, Device string
	Devices                  int
	Precision                nn.Precision
	Tag                      string
	Trials                   []experiment.Experiment
}

// A Submission is a job array that Slurm has accepted.
type Submission struct {
	Job    string `json:"job"`
	Trials int    `json:"trials"`
	Tag    string `json:"tag"`
	// Logs is the folder in which each trial has a file of what it printed.
	Logs string `json:"logs"`
}

// Submit encodes the trials' images, and queues a task for each trial. options go to sbatch as they are.
func Submit(ctx context.Context, l lab.Lab, trials []experiment.Experiment, tag string, options []string) (Submission, error) {
	sbatch, err := exec.LookPath("sbatch")
	if err != nil {
		return Submission{}, errors.New("--slurm needs Slurm's sbatch on PATH; give this command on a node from which jobs are submitted")
	}
	if runs, err := filepath.Abs(l.Store().Dir()); err == nil && strings.Contains(runs, `\`) {
		return Submission{}, fmt.Errorf("the runs folder %s has a backslash in its path, so Slurm cannot write a log there", runs)
	}
	if err := encoder(l).Encode(ctx, trials...); err != nil {
		return Submission{}, err
	}
	dir, command, err := freeze(ctx, l, trials, tag)
	if err != nil {
		return Submission{}, err
	}
	own := []string{
		"--parsable", "--job-name=" + tag, fmt.Sprint("--array=1-", len(trials)), "--requeue",
		"--output=" + filepath.Join(strings.ReplaceAll(dir, "%", "%%"), "trial-%a.log"), "--open-mode=append",
	}
	var printed bytes.Buffer
	submit := exec.CommandContext(ctx, sbatch, slices.Concat(own, options, command)...)
	submit.Stdout, submit.Stderr = &printed, l.Status
	err = submit.Run()
	id, _, _ := strings.Cut(strings.TrimSpace(printed.String()), ";") // a cluster's name may follow
	switch {
	case err != nil && id == "":
		return Submission{}, errors.Join(cmp.Or(ctx.Err(), fmt.Errorf("sbatch did not take the job (%w)", err)), os.RemoveAll(dir))
	case err != nil: // as with --wait
		err = cmp.Or(ctx.Err(), fmt.Errorf("job %s did not end well (%w); its logs are in %s", id, err, dir))
	}
	return Submission{id, len(trials), tag, dir}, err
}

// encoder returns the lab that encodes on this node, which may lack the jobs' GPUs.
// Features in float32 serve a job in either precision.
func encoder(l lab.Lab) lab.Lab {
	if _, err := device.Choose(l.Device); err != nil && cmp.Or(l.Device, os.Getenv(device.Env)) == device.CUDA {
		l.Device = device.CPU
	}
	l.Devices, l.Precision = 1, cmp.Or(l.Precision, nn.Precision(os.Getenv(device.PrecisionEnv)), nn.Float32)
	return l
}

// freeze writes all that the tasks need into a new folder among the runs, and returns sbatch's script with its arguments.
func freeze(ctx context.Context, l lab.Lab, trials []experiment.Experiment, tag string) (dir string, command []string, err error) {
	working, workingErr := os.Getwd()
	runs, runsErr := filepath.Abs(l.Store().Dir())
	root, rootErr := cache.Root()
	jobs := filepath.Join(runs, ".slurm")
	if err := cmp.Or(workingErr, runsErr, rootErr, os.MkdirAll(jobs, 0o755)); err != nil {
		return "", nil, err
	}
	program, err := keepProgram(ctx, jobs)
	if err != nil {
		return "", nil, err
	}
	if dir, err = os.MkdirTemp(jobs, "job-"); err != nil {
		return "", nil, err
	}
	scriptFile, jobFile := filepath.Join(dir, "trial.sh"), filepath.Join(dir, "job.json")
	return dir, []string{scriptFile, program, Command, jobFile}, cmp.Or(
		fileio.Copy(scriptFile, strings.NewReader(script)),
		fileio.WriteJSON(jobFile, job{working, runs, root, l.Device, l.Devices, l.Precision, tag, trials}))
}

// keepProgram copies this program into dir. By the time that a task starts, the
// original may have been built again, or deleted by go run.
func keepProgram(ctx context.Context, dir string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	hash, err := cache.Hashes(ctx, self)
	if err != nil {
		return "", err
	}
	kept := filepath.Join(dir, "caplab-"+hash[0][:12])
	return kept, cache.Once(ctx, kept, func(partial string) error {
		content, err := os.ReadFile(self)
		if err != nil {
			return err
		}
		return os.WriteFile(partial, content, 0o755)
	})
}

// Run trains the trial of a job's file that is this task's, or resumes it.
func Run(ctx context.Context, jobFile string, status io.Writer) (*track.Run, error) {
	j, err := fileio.ReadJSON[job](jobFile)
	if err != nil {
		return nil, err
	}
	const variable = "SLURM_ARRAY_TASK_ID"
	number, err := strconv.Atoi(os.Getenv(variable))
	if err != nil || number < 1 || number > len(j.Trials) {
		return nil, fmt.Errorf("%s is %q, and %s has the trials 1 to %d", variable, os.Getenv(variable), jobFile, len(j.Trials))
	}
	if err := cmp.Or(os.Chdir(j.Dir), os.Setenv(cache.Env, j.Cache)); err != nil {
		return nil, err
	}
	return lab.Lab{Runs: j.Runs, Device: j.Device, Devices: j.Devices, Precision: j.Precision, Status: status}.Trial(ctx, j.Trials, number-1, j.Tag)
}
