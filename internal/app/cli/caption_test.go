package cli

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/vlmtest"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/score"
)

func TestCaptioningAFolderWithAPretrainedCaptioner(t *testing.T) {
	t.Chdir(t.TempDir())
	model := vlmtest.Folder(t)
	for i, name := range []string{"a.png", "b.png", "sub/=c.png"} {
		testenv.Write(t, "photos", name, testenv.PNG(t, i))
	}
	args := func(more ...string) []string {
		return append([]string{"caption", model, "photos", "--set", "data.max_words=8"}, more...)
	}
	read := func(path string) string {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(content)
	}
	want := asJSON[[]captioned](t, args()...)
	require.Len(t, want, 3)
	asked := asJSON[[]captioned](t, args("--prompt", "Which colour?")...)
	require.NotEqual(t, want, asked)

	t.Log("each format reads back as the same captions")
	for _, out := range []string{"all.json", "all.jsonl", "all.CSV"} {
		require.Contains(t, caplab(args("--out", out)...).stdout, "wrote 3 captions")
		items, err := score.ReadPredictions(out, "image", "caption")
		require.NoError(t, err)
		require.Len(t, items, 3)
		require.Equal(t, want[1].Image, items[1].ID)
		require.Contains(t, items[1].Caption, want[1].Caption)
	}
	testenv.Write(t, ".", "mine.csv", "mine")
	require.Contains(t, caplab(args("--out", "mine.csv")...).stderr, "--force")
	require.Contains(t, caplab(args("--out", "all.xml")...).stderr, "should end in .csv")

	t.Log("sidecars replace caplab's own, and never one that the user wrote or edited")
	testenv.Write(t, "photos", "a.txt", "mine")
	require.Contains(t, caplab(args("--sidecar")...).stdout, "kept 1 text files")
	require.Equal(t, want[1].Caption+"\n", read("photos/b.txt"))
	testenv.Write(t, "photos", "sub/=c.txt", "edited")
	require.Contains(t, caplab(args("--sidecar", "--prompt", "Which colour?")...).stdout, "kept 2 text files")
	require.Equal(t, []string{"mine", asked[1].Caption + "\n", "edited"}, []string{read("photos/a.txt"), read("photos/b.txt"), read("photos/sub/=c.txt")})
	data, err := dataset.References(t.Context(), "photos", "", "")
	require.NoError(t, err)
	require.Equal(t, []string{"edited", "mine"}, dataset.Captions(data.Images))
	testenv.Write(t, "photos", "b.jpg", testenv.PNG(t, 9))
	require.Contains(t, caplab(args("--sidecar")...).stderr, "would both have their caption in")

	require.Contains(t, caplab("caption", "photos/typo", "photos").stderr, `no run "photos/typo"`)
}
