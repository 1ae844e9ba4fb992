package records

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Whatever the table, an edit either fails or leaves every other row as it was, which Apply checks. It never panics.
func FuzzEdits(f *testing.F) {
	for _, text := range []string{"", "image,caption\n", "Title\n\nnote;Image;Caption;status\n1;a.jpg;A dog; running;draft", "a.jpg,A dog, running\nb.jpg,A cat"} {
		f.Add(uint8(0), text, "=a \"dot\", b")
	}
	f.Add(uint8(1), `[{"image": "a.jpg", "captions": ["A dog"]}]`, "é")
	f.Add(uint8(2), "{\"image\": \"a.jpg\", \"caption\": \"A dog\"}\n{torn", "<b>")
	f.Fuzz(func(t *testing.T, form uint8, text, caption string) {
		table, err := ParseEditable([]string{"t.csv", "t.json", "t.jsonl"}[form%3], text)
		if err != nil {
			return
		}
		edits := []Edit{{Row: -1, Image: "new.jpg", Caption: caption}}
		if len(table.Rows) > 0 && table.Rows[0].Fault == "" {
			edits = append(edits, Edit{Row: 0, Caption: caption})
		}
		if _, edited, err := table.Apply(edits); err == nil {
			require.Equal(t, "new.jpg", edited.Rows[len(table.Rows)].Image)
		}
	})
}
