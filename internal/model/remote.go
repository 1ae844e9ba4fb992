package model

import (
	"context"
	"fmt"
	"time"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/lib/experiment"
)

// A Server says where to reach a model that runs elsewhere. No run, pack or experiment can give one, so photos go only where their owner says.
type Server struct {
	// URL is the address of its API, such as http://localhost:8080/v1.
	URL string
	// Requests is the most that are open at once. Zero means 4.
	Requests int
	// Timeout is how long one may take. Zero means two minutes.
	Timeout time.Duration
}

// NoAddress is the error for a model at a server that the user has not named.
func NoAddress(name string) error {
	return fmt.Errorf("%s is a model at a server, whose address caplab takes only from you; give it with %s", name, advice.For("--server URL", "Options.Server"))
}

// A Remote is a model at a [Server]. It is safe for concurrent use.
type Remote interface {
	// Key says what the captions depend on. It may ask the server which model that now holds.
	Key(ctx context.Context, e experiment.Experiment) (spec.Key, error)
	// Ask returns the different captions of one image, or a [Declined].
	Ask(ctx context.Context, r Request, search experiment.Search) ([]Reply, error)
	// Requests is the most calls of Ask that may be open at once.
	Requests() int
}

// A Reply is a remote model's caption. Its numbers are zero if the server does not give them.
type Reply struct {
	Caption             string
	LogProb, Confidence float64
}

// Declined is why a model that works has no caption for one image.
type Declined string

func (d Declined) Error() string { return string(d) }
