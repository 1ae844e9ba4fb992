package lab_test

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results/view"
)

func TestACaptionerTakesPhotosAsTheyCome(t *testing.T) {
	const horizontal, vertical = "a flag with horizontal stripes", "a flag with vertical stripes"
	l, _ := newLab(t)
	run, err := l.Train(t.Context(), stripesExperiment(t.TempDir()))
	require.NoError(t, err)
	captioner, err := l.Captioner(t.Context(), run, lab.Options{})
	require.NoError(t, err)
	defer captioner.Close()

	const quarterTurn = "\xff\xe1\x00\x22Exif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x08\x00\x00\x00\x00\x00\x00"
	plain, turned := stripes("horizontal", 200), slices.Insert(stripes("horizontal", 200), 2, []byte(quarterTurn)...)

	t.Run("bytes are turned upright", func(t *testing.T) {
		captions, err := captioner.CaptionBytes(t.Context(), plain, turned)
		require.NoError(t, err)
		require.Equal(t, []string{horizontal, vertical}, captions)
		_, err = captioner.CaptionBytes(t.Context(), plain, []byte("<html>"))
		require.ErrorContains(t, err, "image 2 of 2: not a JPEG")
	})

	t.Run("a bad file costs no other its caption", func(t *testing.T) {
		dir := t.TempDir()
		loop, pipe := filepath.Join(dir, "loop.jpg"), filepath.Join(dir, "pipe.jpg")
		require.NoError(t, os.Symlink(loop, loop))
		require.NoError(t, syscall.Mkfifo(pipe, 0o644))
		paths := []string{testenv.Write(t, dir, "cut.jpg", plain[:100]), testenv.Write(t, dir, "a.jpg", plain), loop, pipe, testenv.Write(t, dir, "b.jpg", turned)}
		captions, err := captioner.CaptionFiles(t.Context(), paths...)
		require.ErrorIs(t, err, lab.ErrLeftOut)
		require.Regexp(t, "(?s)cut.jpg.*loop.jpg.*pipe.jpg", err)
		require.Equal(t, []string{"", horizontal, "", "", vertical}, captions)

		page, err := view.Captions{Paths: paths, Captions: captions}.HTML()
		require.NoError(t, err)
		require.Contains(t, page, vertical)
		require.Contains(t, page, "cut.jpg: the image is damaged")
	})
}
