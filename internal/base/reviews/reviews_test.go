package reviews

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/testenv"
)

func hashOf(number int) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte{byte(number), byte(number >> 8)}))
}

func line(number int, caption, status string) string {
	return fmt.Sprintf(`{"sha256": %q, "image": "%d.jpg", "caption": %q, "status": %q, "time": 17}`, hashOf(number), number, caption, status)
}

func add(t *testing.T, b *Book, reviews ...Review) {
	require.NoError(t, b.Append(t.Context(), func() ([]Review, error) { return reviews, nil }))
}

func TestALogAsPeopleSaveItReadsTheSameAndLosesNothing(t *testing.T) {
	clean := line(1, "old", Approved) + "\n" + line(2, "é", Excluded) + "\n" + line(1, "new", Approved)
	for name, text := range map[string]string{
		"clean": clean + "\n", "no last break": clean, "torn": clean + "\n" + line(1, "torn", Approved)[:90],
		"Windows": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"), "capitals": strings.ReplaceAll(clean, Approved, " Approved"),
	} {
		path := testenv.Write(t, t.TempDir(), File, text)
		require.True(t, Is(path), name)
		b, err := Read(path)
		require.NoError(t, err, name)
		add(t, b, Review{SHA256: hashOf(3), Caption: "added", Status: Approved})
		b, err = Read(path)
		require.NoError(t, err, name)
		var captions []string
		for _, r := range b.Standing() {
			captions = append(captions, r.Caption)
		}
		require.Equal(t, []string{"é", "new", "added"}, captions, name)
	}
}

func TestADamagedLineIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		line(2, "a", Approved) + "\r" + line(3, "b", Approved): "after top-level value", line(2, "", Approved): "has no caption",
		"{\n": "unexpected end", line(2, "a", "fine") + "\n": `status is "fine"`, `{"sha256": "12", "status": "approved"}` + "\n": "64 hexadecimal",
		strings.Replace(line(2, "X", Approved), "X", "\xe9", 1) + "\n": "not UTF-8",
	} {
		_, err := Read(testenv.Write(t, t.TempDir(), File, line(1, "a", Approved)+"\n"+text))
		require.ErrorContains(t, err, File+" is damaged at line 2")
		require.ErrorContains(t, err, want)
	}
	require.False(t, Is(testenv.Write(t, t.TempDir(), File, `{"stars": 5, "text": "Fine shoes"}`)))
}

func TestOneInFiveIsHeldOutForGoodWithItsTwins(t *testing.T) {
	b, err := Read(filepath.Join(t.TempDir(), File))
	require.NoError(t, err)
	sides := map[bool][]string{}
	for i := range 5000 {
		sides[b.HeldOut(hashOf(i), "")] = append(sides[b.HeldOut(hashOf(i), "")], hashOf(i))
	}
	require.InDelta(t, 1000, len(sides[true]), 90)
	for number, side := range []bool{true, false} {
		look := func(frame int) string {
			look, err := imagefile.Look(testenv.Frame(number, frame))
			require.NoError(t, err)
			return look
		}
		first, twin := sides[side][number], sides[!side][number]
		add(t, b, Review{SHA256: first, Caption: "mine", Status: Approved, Look: look(0)})
		require.Equal(t, side, b.HeldOut(twin, look(1)))
		offered, _ := b.Twin(twin, look(1))
		require.Equal(t, "mine", offered.Caption)
		add(t, b, Review{SHA256: twin, Caption: "mine", Status: Approved, Look: look(1)}, Review{SHA256: first, Status: Withdrawn})
		require.Equal(t, side, b.HeldOut(twin, ""))
	}
}

func FuzzRead(f *testing.F) {
	f.Add(line(1, "a dog", Approved) + "\n" + line(1, "", Withdrawn))
	f.Fuzz(func(t *testing.T, text string) {
		path := testenv.Write(t, t.TempDir(), File, text)
		b, err := Read(path)
		if err != nil {
			return
		}
		add(t, b, Review{SHA256: hashOf(9), Status: Excluded})
		again, err := Read(path)
		require.NoError(t, err)
		require.Len(t, again.Standing(), len(b.Standing()))
	})
}
