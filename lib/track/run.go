package track

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/secret"
)

// format is the version of a run's layout. It rises when older code could
// misread a run, and not for a new key or file.
const format = 1

const (
	runFile = "run.json"
	logFile = "log.txt"
)

// A Status is where a run stands.
type Status string

// The statuses. A run whose process died is Interrupted.
const (
	Running     Status = "running"
	Interrupted Status = "interrupted"
	Finished    Status = "finished"
	Failed      Status = "failed"
)

func (s Status) ended() bool { return s == Finished || s == Failed }

// A Run is a stored run, as it stood when it was read.
type Run struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Error says why the run stopped short.
	Error string `json:"error,omitempty"`
	// Dir, Tags, Note and Former are not kept in run.json, since they can change after it is final.
	Dir  string   `json:"dir,omitempty"`
	Tags []string `json:"tags,omitempty"`
	Note string   `json:"note,omitempty"`
	// Former are the names that it had before [Run.Rename], the first first.
	Former  []string  `json:"former,omitempty"`
	Created time.Time `json:"created"`
	// Elapsed is the seconds spent running, over all attempts.
	Elapsed float64 `json:"elapsed"`
	// Fingerprint is equal for runs that do the same work.
	Fingerprint string `json:"fingerprint,omitempty"`
	// DataFingerprint is equal for runs on the same data.
	DataFingerprint string          `json:"data_fingerprint,omitempty"`
	Config          json.RawMessage `json:"config,omitempty"`
	// Details is whatever else the run's program wants kept.
	Details json.RawMessage `json:"details,omitempty"`
	// Attempts has the run's start, and then each time that it was resumed.
	Attempts []Attempt `json:"attempts"`
	// Minimize names the metrics for which lower is better.
	Minimize []string           `json:"minimize,omitempty"`
	Metrics  map[string]Summary `json:"metrics"`
	// Scores are final results, by the data that they were measured on and then by name.
	Scores map[string]map[string]float64 `json:"scores"`
	// Signatures say, for each data, how its scores were measured. Views warn
	// where they show scores with different signatures side by side.
	Signatures map[string]string `json:"signatures"`
}

// An Attempt is one process's work on a run.
type Attempt struct {
	Started time.Time `json:"started"`
	Command []string  `json:"command"`
	Device  string    `json:"device,omitempty"`
	// Go is the version of Go, the system and the processor.
	Go string `json:"go"`
	// Commit is the git commit of the working folder, if it is in a repository.
	Commit string `json:"commit,omitempty"`
	// Diff and Modules are files in the run's folder: the uncommitted changes to
	// source and experiment files, if there were any, and the versions of the program's modules.
	Diff    string `json:"diff,omitempty"`
	Modules string `json:"modules,omitempty"`
	// DiffCut says that Diff has only the first MiB of the changes.
	DiffCut bool `json:"diff_cut,omitempty"`
}

// ReadRun reads the run in a folder.
func ReadRun(dir string) (*Run, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	run, err := readRecord(dir)
	if err != nil || run.Status != Running || isLocked(dir) {
		return run, err
	}
	// The writer may have finished between the read and the look at its lock.
	if run, err = readRecord(dir); err == nil && run.Status == Running {
		run.Status = Interrupted
	}
	return run, err
}

// WriteRun makes dir a run with this record, for one that is put together from
// other runs and not logged. It refuses a folder that is a run already.
func WriteRun(dir string, run Run) error {
	if fileio.Exists(filepath.Join(dir, runFile)) {
		return fmt.Errorf("%s is a run already", dir)
	}
	run.Format = format
	return run.save(dir)
}

func readRecord(dir string) (*Run, error) {
	path := filepath.Join(dir, runFile)
	run, err := fileio.ReadJSON[Run](path)
	switch {
	case run.Format > format:
		return nil, fmt.Errorf("%s has format %d, and this caplab reads up to %d; upgrade it", path, run.Format, format)
	case err != nil:
		return nil, err
	case run.Format < 1 || run.ID == "":
		return nil, fmt.Errorf("%s is not the record of a run", path)
	case run.Status != Running && run.Status != Interrupted && !run.Status.ended():
		return nil, fmt.Errorf("%s is damaged: %q is not a status", path, run.Status)
	}
	run.Dir = dir
	l, err := readLabel(dir)
	if err != nil {
		return nil, err
	}
	run.applyLabel(l)
	run.maskSecrets() // a stored file may hold them
	if run.Tags, err = readTags(dir); err != nil {
		return nil, err
	}
	return &run, nil
}

func (r *Run) save(dir string) error {
	r.maskSecrets()
	stored := *r
	stored.Name, stored.Dir, stored.Tags, stored.Note, stored.Former = r.firstName(), "", nil, "", nil
	return fileio.WriteJSON(filepath.Join(dir, runFile), stored)
}

// maskSecrets hides the passwords and tokens in any address that the record holds.
func (r *Run) maskSecrets() {
	r.Name, r.Error = secret.MaskAddresses(r.Name), secret.MaskAddresses(r.Error)
	r.Note = secret.MaskAddresses(r.Note)
	for i, name := range r.Former {
		r.Former[i] = secret.MaskAddresses(name)
	}
	r.Config, r.Details = secret.MaskJSON(r.Config), secret.MaskJSON(r.Details)
}

// Unfinished returns what to tell someone who uses a run that has not finished, and otherwise "".
func (r *Run) Unfinished() string {
	if r.Status == Finished {
		return ""
	}
	return fmt.Sprintf("run %s (%s) has not finished: its status is %s", r.ID, r.Name, r.Status)
}
