package model

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/fetch"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// A Family is one kind of captioner.
type Family struct {
	// Name is what runs record.
	Name string
	// Claims reports whether a model.name is sure to be one of its own. Any other is
	// known by the model_type in its config.json. Files are those that it then downloads.
	Claims     func(name string) bool
	ModelTypes []string
	Files      []string

	// Check refuses the settings that do not apply.
	Check func(e experiment.Experiment) error
	// Version names the code that a release vouches for, and rises when what that computes changes.
	Version func(e experiment.Experiment) string
	// WeightsSource returns the settings that say where the pretrained weights are.
	WeightsSource func(e *experiment.Experiment) (name, revision *string)
	// Open finds a network's pretrained files. features, unless it is nil, stands in for the encoder.
	Open func(ctx context.Context, network spec.Network, features *vision.Precomputed, status io.Writer) (Files, error)
	// Keep stores what a run needs beside its checkpoints, and Pack what its pack does.
	Keep func(net *captioner.Model, runDir string) error
	Pack func(e experiment.Experiment, runDir, checkpoint, pack string) error

	// Merge writes a whole model to out, from a network's pretrained files and the pack of its run. It is nil if there are none to merge into.
	Merge func(ctx context.Context, e experiment.Experiment, pack, out string, status io.Writer) error
	// Snippet returns Python that captions with a pack in the working folder, and is nil if only caplab can.
	Snippet func(e experiment.Experiment, merged bool) string

	// Published sets how a model captions with no run. It is nil if none can.
	Published func(ctx context.Context, e *experiment.Experiment, status io.Writer) error
	// Connect takes the place of Open for a model that runs elsewhere. Such a one has no beams, and does not learn.
	Connect func(server Server, name string) (Remote, error)
	// Resolve, unless it is nil, rewrites settings that name an adapter where its base belongs. It leaves any others alone.
	Resolve func(e *experiment.Experiment) error
	// IsAdapter reports whether ReadAdapter can give a model the first weights in dir, and so a digest of them.
	IsAdapter   func(dir string) bool
	ReadAdapter func(ctx context.Context, dir string, into *captioner.Model, e experiment.Experiment) (string, error)
}

// Files are a network's pretrained files, of which no weights are read until they are needed.
type Files interface {
	// Encoder makes the rows of images. It is nil where the features are precomputed.
	Encoder() *vision.Encoder
	// Inputs joins each row to its prompt.
	Inputs(rows *vision.Rows, prompts []string) (captioner.Inputs, error)
	// Lengths counts the tokens of each caption. Its room is the limit for captions that all fit in that.
	Lengths(captions []string) (lengths []int, room int)
	// Build adds an untrained network to scope.
	Build(scope nn.Scope, e experiment.Experiment, from Origin) (*captioner.Model, error)
	// Key has all but the precision, prompt and search of a network that holds a checkpoint, given by its hash.
	Key(net *captioner.Model, e experiment.Experiment, checkpoint string) (spec.Key, error)
}

// An Origin is what a network is made from, besides its settings and its pretrained files.
type Origin struct {
	// Published means nothing else: it has no weights to train or to restore.
	Published bool
	// RunDir, if set, has what [Family.Keep] stored.
	RunDir string
	// Captions are those that it is about to learn from.
	Captions []string
	// MaxTokens is the limit of the run that it starts from, if any.
	MaxTokens int
}

const configFile = "config.json"

var families []*Family

// Register adds a family while the program is initialised. Settings that are known to be
// its own with no download are checked as they are loaded.
func Register(f Family) {
	families = append(families, &f)
	experiment.RegisterRule(func(e experiment.Experiment) error {
		if f.Claims(e.Model.Name) || fileio.IsDir(e.Model.Name) && slices.Contains(f.ModelTypes, modelType(filepath.Join(e.Model.Name, configFile))) {
			return f.Check(e)
		}
		return nil
	})
}

// Families returns all that are registered.
func Families() []*Family { return slices.Clone(families) }

// Named returns the family that a run records.
func Named(name string) (*Family, error) {
	if i := slices.IndexFunc(families, func(f *Family) bool { return f.Name == name }); i >= 0 {
		return families[i], nil
	}
	return nil, fmt.Errorf("its model is of the family %q, which needs a later caplab", name)
}

// AtServer returns the family of every model that a [Server] holds.
func AtServer() *Family {
	return families[slices.IndexFunc(families, func(f *Family) bool { return f.Connect != nil })]
}

// IsFolder reports whether a folder holds a pretrained captioner, or an adapter of one.
func IsFolder(dir string) bool {
	return fileio.IsFile(filepath.Join(dir, configFile)) || slices.ContainsFunc(families, func(f *Family) bool { return f.IsAdapter != nil && f.IsAdapter(dir) })
}

// Choose returns the family of an experiment's model, once all its settings are found to be right for it. It resolves any adapter that they name.
func Choose(ctx context.Context, e *experiment.Experiment, status io.Writer) (*Family, error) {
	for _, f := range families {
		if f.Resolve == nil {
			continue
		} else if err := f.Resolve(e); err != nil {
			return nil, err
		}
	}
	family, err := choose(ctx, *e, status)
	if err != nil && e.Model.Adapter != "" {
		err = fmt.Errorf("%s is an adapter of %s: %w", e.Model.Adapter, e.Model.Name, err)
	}
	return family, err
}

func choose(ctx context.Context, e experiment.Experiment, status io.Writer) (*Family, error) {
	if err := e.Validate(); err != nil {
		return nil, err
	}
	var types, needed []string
	for _, f := range families {
		if f.Claims(e.Model.Name) {
			return f, nil
		}
		types, needed = append(types, f.ModelTypes...), append(needed, f.Files...)
	}
	files, err := fetch.OpenModel(ctx, e.Model.Name, e.Model.Revision, slices.Compact(slices.Sorted(slices.Values(needed))), status)
	if err != nil {
		return nil, err
	}
	path, err := files.File(ctx, configFile)
	if err != nil {
		return nil, err
	}
	found := modelType(path)
	if i := slices.IndexFunc(families, func(f *Family) bool { return slices.Contains(f.ModelTypes, found) }); i >= 0 {
		return families[i], families[i].Check(e)
	} else if err := fileio.ParseJSONFile(path, &struct{}{}); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("%s: model_type is %q, and the pretrained captioners that caplab has are of type %s, such as HuggingFaceTB/SmolVLM-256M-Instruct; any other can be asked at a server, with --server",
		path, found, strings.Join(types, " or "))
}

// modelType is "" for a file that cannot be read.
func modelType(path string) string {
	var config struct {
		Type string `json:"model_type"`
	}
	_ = fileio.ParseJSONFile(path, &config)
	return config.Type
}
