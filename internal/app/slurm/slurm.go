// Package slurm submits a sweep's trials to Slurm as a job array, and runs one of them there.
package slurm

import (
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
	"github.com/caplab/caplab/internal/base/progress"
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

// A Submission is what Slurm has accepted.
type Submission struct {
	// Job is the array's id, or those of several with commas between them. Cluster is set if sbatch names one.
	Job     string `json:"job"`
	Cluster string `json:"cluster,omitempty"`
	Trials  int    `json:"trials"`
	Tag     string `json:"tag"`
	// Logs is the folder in which each trial has a file of what it printed.
	Logs string `json:"logs"`
}

// Submit encodes the trials' images, and queues a task for each trial. options go to sbatch, after those that caplab gives.
func Submit(ctx context.Context, l lab.Lab, trials []experiment.Experiment, tag string, options []string) (s Submission, err error) {
	if _, err := exec.LookPath("sbatch"); err != nil {
		return s, errors.New("--slurm needs Slurm's sbatch on PATH; give this command on a node from which jobs are submitted")
	}
	if runs, err := filepath.Abs(l.Store().Dir()); err == nil && strings.Contains(runs, `\`) {
		return s, fmt.Errorf("the runs folder %s has a backslash in its path, so Slurm cannot write a log there", runs)
	}
	// A task may inherit no variables.
	l.Device, l.Precision = cmp.Or(l.Device, os.Getenv(device.Env)), cmp.Or(l.Precision, nn.Precision(os.Getenv(device.PrecisionEnv)))
	if l.Device == device.CPU && asksForGPU(options) {
		return s, fmt.Errorf("the tasks ask for a GPU, and would train on the CPU; leave out --device cpu and %s, since submitting needs no GPU", device.Env)
	}
	arrays, options, err := split(len(trials), arrayLimit(ctx), options)
	if err != nil {
		return s, err
	} else if err := encoder(l).Encode(ctx, trials...); err != nil {
		return s, err
	}
	dir, command, err := freeze(ctx, l, trials, tag)
	if err != nil {
		return s, err
	}
	s = Submission{Tag: tag, Logs: dir}
	own := append(resources(ctx, options), "--parsable", "--job-name="+tag, "--requeue", "--open-mode=append")
	for _, a := range arrays {
		log := "--output=" + filepath.Join(strings.ReplaceAll(dir, "%", "%%"), a.logName())
		id, cluster, err := sbatch(ctx, slices.Concat(own, []string{"--array=" + a.indexes, log}, options), append(command, strconv.Itoa(a.offset)), l.Status)
		if id != "" {
			s.Job, s.Cluster, s.Trials = strings.TrimPrefix(s.Job+","+id, ","), cluster, s.Trials+a.tasks
		}
		switch {
		case err == nil:
		case s.Job == "" && !errors.Is(err, errNoID):
			return Submission{}, errors.Join(err, os.RemoveAll(dir))
		case id == "" && s.Job != "":
			return s, fmt.Errorf("only %d of the %d trials are queued: %w", s.Trials, len(trials), err)
		default:
			return s, fmt.Errorf("%w; any logs are in %s", err, dir)
		}
	}
	return s, nil
}

// encoder returns the lab that encodes on this node, which may lack the jobs' GPUs, their driver or their plugin.
// Features in float32 serve a job in either precision.
func encoder(l lab.Lab) lab.Lab {
	if _, err := device.Choose(l.Device); err != nil && (l.Device == "" || l.Device == device.CUDA || filepath.IsAbs(l.Device)) {
		l.Device = device.CPU
	}
	l.Devices, l.Precision = 1, cmp.Or(l.Precision, nn.Float32)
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

// Run trains the trial of a job's file that is this task's, or resumes it. offset counts the trials of earlier arrays.
func Run(ctx context.Context, jobFile string, offset int, status io.Writer) (*track.Run, error) {
	j, err := fileio.ReadJSON[job](jobFile)
	if err != nil {
		return nil, err
	}
	const variable = "SLURM_ARRAY_TASK_ID"
	number, err := strconv.Atoi(os.Getenv(variable))
	if err != nil || number < 1 || offset < 0 || offset+number > len(j.Trials) {
		return nil, fmt.Errorf("%s is %q, and %s has the trials 1 to %d", variable, os.Getenv(variable), jobFile, len(j.Trials)-offset)
	}
	if err := cmp.Or(os.Chdir(j.Dir), os.Setenv(cache.Env, j.Cache)); err != nil {
		return nil, err
	}
	l := lab.Lab{Runs: j.Runs, Device: cmp.Or(j.Device, os.Getenv(device.Env)), Devices: j.Devices, Precision: j.Precision, Status: status}
	if hasGPU() {
		if l.Device = cmp.Or(l.Device, device.CUDA); l.Device == device.CPU { // cuda fails where it cannot start
			progress.Logger(status).Warn("this task was given a GPU, and trains on the CPU, as it was told to")
		}
	}
	return l.Trial(ctx, j.Trials, offset+number-1, j.Tag)
}

// hasGPU reports whether Slurm has given this task one.
func hasGPU() bool {
	count, _ := strconv.Atoi(os.Getenv("SLURM_GPUS_ON_NODE"))
	return count > 0 || os.Getenv("SLURM_JOB_GPUS") != ""
}
