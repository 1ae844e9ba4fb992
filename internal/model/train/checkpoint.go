package train

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/base/tensorfile"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/lib/track"
)

// The checkpoints that every run keeps. Others are named by their epoch's number.
const (
	Best = "best"
	Last = "last"
)

const (
	checkpointDir = "checkpoints"
	stateNote     = "caplab.state"
	// optimizerScope holds the tensors that only training needs.
	optimizerScope = "optimizer"
)

// state is all that a checkpoint holds besides tensors. The step is also the
// data cursor and the random state, since both follow from it and the seed.
type state struct {
	Step int `json:"step"`
	// History has the validation metrics of each finished epoch, which decide
	// the best checkpoint and early stopping.
	History []map[string]track.Number `json:"history"`
	// Start has those of a pretrained model before its first step.
	Start  map[string]track.Number `json:"start,omitempty"`
	Logged track.Mark              `json:"logged"`
}

// A Checkpoint is a saved state of a run's model.
type Checkpoint struct {
	Path string
	// Epoch counts the epochs that had finished, and Step the steps.
	Epoch, Step int
	// Verified says that the file has a checksum, which matched. One that has
	// none is checked only for NaN and infinity.
	Verified bool
}

// Restore gives a model the weights of one of a run's checkpoints: [Best], [Last]
// or an epoch's number.
func Restore(model *captioner.Model, runDir, which string) (Checkpoint, error) {
	return open(runDir, which, func(path string) (map[string]string, error) { return model.Params.Load(path) })
}

// open finds a checkpoint by its name, for read, which returns its notes.
func open(runDir, which string, read func(path string) (map[string]string, error)) (Checkpoint, error) {
	epoch, err := strconv.Atoi(which)
	numbered := err == nil
	if numbered {
		which = epochName(epoch)
	} else if which != Best && which != Last {
		return Checkpoint{}, fmt.Errorf("checkpoint %q should be best, last or an epoch's number", which)
	}
	path := checkpointPath(runDir, which)
	notes, err := read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && numbered:
		err = fmt.Errorf("%s has no checkpoint of epoch %d; a run keeps each epoch's only with train.keep_epochs", runDir, epoch)
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("%s has no %s checkpoint; it is saved when the first epoch ends", runDir, which)
	}
	if err != nil {
		return Checkpoint{}, err
	}
	s, err := stateIn(notes, path)
	return Checkpoint{path, len(s.History), s.Step, tensorfile.Verified(notes)}, err
}

func epochName(epoch int) string { return "epoch-" + strconv.Itoa(epoch) }

func checkpointPath(runDir, name string) string {
	return filepath.Join(runDir, checkpointDir, name+".safetensors")
}

func load(model *captioner.Model, path string) (s state, err error) {
	notes, err := model.Params.Load(path)
	if err != nil {
		return s, err
	}
	return stateIn(notes, path)
}

func (s state) notes() (map[string]string, error) {
	note, err := json.Marshal(s)
	return map[string]string{stateNote: string(note)}, err
}

func stateIn(notes map[string]string, path string) (s state, err error) {
	if err := json.Unmarshal([]byte(notes[stateNote]), &s); err != nil {
		return s, fmt.Errorf("%s is not a caplab checkpoint: %w", path, err)
	}
	return s, nil
}

// save writes the trainer as it stands under each name, in order.
func (t *trainer) save(names ...string) (err error) {
	t.state.Logged, err = t.Run.Sync()
	for i := 0; i < len(names) && err == nil; i++ {
		t.average.show(t.state.Step > 0 || names[i] == Last) // a resume expects the mean in the model
		err = save(t.Model, t.Run.Dir(), t.state, names[i])
	}
	return err
}

// Store makes a model that needs no training a run's best and last checkpoint.
func Store(model *captioner.Model, runDir string) error {
	return save(model, runDir, state{}, Best, Last)
}

func save(model *captioner.Model, runDir string, s state, names ...string) error {
	notes, err := s.notes()
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := model.Params.Save(checkpointPath(runDir, name), notes); err != nil {
			return err
		}
	}
	return nil
}

// resume goes back to the last checkpoint, or to the start if there is none.
func (t *trainer) resume() (err error) {
	// A process killed while saving leaves a partial file, as large as a checkpoint.
	partials, _ := fs.Glob(os.DirFS(t.Run.Dir()), checkpointDir+"/.*") // the pattern is well formed
	for _, partial := range partials {
		if err := os.Remove(filepath.Join(t.Run.Dir(), partial)); err != nil {
			return err
		}
	}
	t.state, err = load(t.Model, checkpointPath(t.Run.Dir(), Last))
	switch {
	case errors.Is(err, fs.ErrNotExist) && (t.Inherited || t.Model.Start == nil):
		err = nil
	case errors.Is(err, fs.ErrNotExist):
		err = t.Model.Start(t.Device, t.Train.Images.Rows)
	case err != nil:
		err = fmt.Errorf("cannot resume (%w); %s starts a new run", err, advice.For("--again", "Lab.TrainAgain"))
	default:
		t.average.shown = true
		t.say("resuming after step %d of %d", t.state.Step, t.total())
	}
	if err != nil {
		return err
	}
	return t.Run.Rewind(t.state.Logged)
}
