package cli

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

// A loop is one person's way through rounds of drafting, correcting and training.
type loop struct {
	studio
	random *rand.Rand
	dir    string
	photos int
	// written has all that the person has written.
	written []string
}

func (l *loop) table() string { return filepath.Join(l.dir, "captions.csv") }

func (l *loop) draftArgs() []string {
	outputs := [][]string{{"--out", l.table()}, {"--sidecar"}, {"--sidecar", "--out", l.table()}}
	return l.captionArgs(append(outputs[l.random.IntN(3)], l.dir, "--prompt", fmt.Sprint("Ask ", l.random.IntN(3)))...)
}

func (l *loop) draft() { succeeds(l.t, l.draftArgs()...) }

func (l *loop) interrupt() {
	ctx, cancel := context.WithCancel(l.t.Context())
	defer time.AfterFunc(time.Duration(l.random.IntN(40))*time.Millisecond, cancel).Stop()
	// The command is waited for, as a process would have ended.
	a := &app{lab: lab.Lab{Status: io.Discard}, out: io.Discard}
	command := a.caption()
	command.SilenceErrors, command.SilenceUsage = true, true
	command.SetArgs(l.draftArgs()[1:])
	if err := command.ExecuteContext(ctx); err != nil {
		require.ErrorIs(l.t, err, context.Canceled)
	}
}

// rewrite returns the person's words in place of a caption, which may have been theirs too.
func (l *loop) rewrite(old string) string {
	l.written = append(slices.DeleteFunc(l.written, func(text string) bool { return text == old }), personal(l.random.Int()))
	return l.written[len(l.written)-1]
}

func (l *loop) editRow() {
	if fileio.Exists(l.table()) {
		rows := l.open(l.table())
		row := rows[1+l.random.IntN(len(rows)-1)]
		row[1] = l.rewrite(row[1])
		l.save(l.table(), rows)
	}
}

func (l *loop) editText() {
	if text := filepath.Join(l.dir, fmt.Sprintf("p%03d.txt", l.random.IntN(l.photos))); fileio.Exists(text) {
		testenv.Write(l.t, ".", text, l.rewrite(contentOf(l.t, text)))
	}
}

func (l *loop) sortAndSave() {
	if fileio.Exists(l.table()) {
		rows := l.open(l.table())
		slices.SortFunc(rows[1:], func(a, b []string) int { return strings.Compare(a[1], b[1]) })
		l.saveAsASpreadsheet(l.table(), rows)
	}
}

func (l *loop) addPhoto() {
	testenv.Write(l.t, l.dir, photoName(l.photos), testenv.PNG(l.t, l.photos))
	l.photos++
}

func (l *loop) move() {
	require.NoError(l.t, os.Rename(l.dir, l.dir+"x"))
	l.dir += "x"
}

// train checks what a real run stores, since its references are the captions that it learned from.
func (l *loop) train() {
	run := asJSON[*track.Run](l.t, l.trainArgs("--data", l.dir, "--set", "score.splits=train,val")...)
	var used []string
	for _, split := range []string{"train", "val"} {
		evaluation, err := results.Of(run, split)
		require.NoError(l.t, err)
		for _, item := range evaluation.Items {
			used = append(used, item.References...)
		}
	}
	require.ElementsMatch(l.t, l.written, used)
}

func TestNoCaptionIsLostAndNoDraftIsUsed(t *testing.T) {
	for seed, own := range []string{"train.csv", "captions.csv", "mine.csv"} {
		t.Run(own, func(t *testing.T) {
			l := &loop{studio: newStudio(t, 6), random: rand.New(rand.NewPCG(uint64(seed), 0)), dir: "D", photos: 6}
			l.captionByHand("D/"+own, 0, 4)
			l.written = l.references("D")
			steps := []func(){l.draft, l.draft, l.interrupt, l.editRow, l.editText, l.sortAndSave, l.addPhoto, l.move, l.train}
			for range 3 {
				for _, step := range l.random.Perm(len(steps)) {
					steps[step]()
					require.ElementsMatch(t, l.written, l.references(l.dir), "after step %d", step)
				}
			}
		})
	}
}
