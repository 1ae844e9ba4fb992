package train

import (
	"strings"

	"github.com/caplab/caplab/internal/base/tensorfile"
)

// Strip makes one of a run's checkpoints, without the optimiser's state, the best
// of another folder. It needs no model, so it serves any decoder.
func Strip(runDir, which, toDir string) (Checkpoint, error) {
	return open(runDir, which, func(path string) (map[string]string, error) {
		file, err := tensorfile.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return file.Notes, strip(file, checkpointPath(toDir, Best))
	})
}

func strip(file *tensorfile.File, to string) error {
	s, err := stateIn(file.Notes, file.Path)
	if err != nil {
		return err
	}
	kept := map[string]tensorfile.Tensor{}
	for _, name := range file.Names() {
		if strings.HasPrefix(name, optimizerScope+".") {
			continue
		}
		kept[name], _ = file.Tensor(name)
		if !tensorfile.Verified(file.Notes) { // the copy gets a checksum, which must not vouch for damage
			if err := kept[name].Read(make([]float32, kept[name].Len())); err != nil {
				return err
			}
		}
	}
	s.Logged = nil
	notes, err := s.notes()
	if err != nil {
		return err
	}
	return tensorfile.Write(to, kept, notes)
}
