package dataset

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/caplab/caplab/internal/textfile"
)

// readKarpathy reads the files of Karpathy and Fei-Fei (2015), which carry the
// splits that most papers use.
func readKarpathy(file string, into *reading) error {
	var document struct {
		Images []struct {
			Folder    string `json:"filepath"`
			Name      string `json:"filename"`
			Split     string `json:"split"`
			Sentences []struct {
				Raw    string   `json:"raw"`
				Tokens []string `json:"tokens"`
			} `json:"sentences"`
		} `json:"images"`
	}
	if err := textfile.ReadJSON(file, &document); err != nil {
		return err
	}
	for i, image := range document.Images {
		r := record{
			where: fmt.Sprintf("%s, image %d", file, i+1),
			name:  path.Join(image.Folder, image.Name), near: filepath.Dir(file), split: image.Split,
		}
		if image.Name == "" {
			into.damaged = append(into.damaged, Skip{r.where, "it has no filename"})
			continue
		}
		for _, sentence := range image.Sentences {
			r.captions = append(r.captions, cmp.Or(sentence.Raw, strings.Join(sentence.Tokens, " ")))
		}
		into.records = append(into.records, r)
	}
	return nil
}
