package runview

import "github.com/caplab/caplab/lib/track"

// Details are what is shown of one run, beyond what every view knows.
type Details struct {
	Record track.Run `json:"record"`
	// Log is the end of the run's log. Only a server gives it and Files.
	Log   string `json:"log,omitempty"`
	Files []File `json:"files,omitempty"`
}

// A File is one in a run's folder.
type File struct {
	Path string `json:"path"`
	Size string `json:"size"`
}

// DetailsOf returns a run's record, less what its views show better.
func DetailsOf(run *track.Run) Details {
	record := *run
	record.Config, record.Metrics, record.Minimize, record.Scores = nil, nil, nil, nil
	return Details{Record: record}
}
