package fileio

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
)

type row struct {
	Text  string   `parquet:"text,dict"`
	Words []string `parquet:"words,list"`
	Bytes []byte   `parquet:"bytes"`
	Value float64  `parquet:"value,split"`
}

func TestNoFlippedBitChangesARow(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.parquet")
	want := []row{{"a", []string{"b", "c"}, []byte{1}, 0.5}, {footerLabel + "12345678", []string{"d"}, []byte{2}, 2}}
	require.NoError(t, WriteParquet(path, want[:1], nil, want[1:]))
	sound, err := os.ReadFile(path)
	require.NoError(t, err)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	require.NoError(t, err)
	defer file.Close()
	named := 0
	for bit := range 8 * len(sound) {
		at := bit / 8
		_, err := file.WriteAt([]byte{sound[at] ^ 1<<(bit%8)}, int64(at))
		require.NoError(t, err)
		if rows, err := ReadParquet[row](path); err != nil {
			require.ErrorContains(t, err, path+" is damaged")
			named++
		} else {
			require.Equal(t, want, rows, "bit %d", bit) // as in the page index, which is not read
		}
		_, err = file.WriteAt(sound[at:at+1], int64(at))
		require.NoError(t, err)
	}
	t.Logf("%d of %d flips were named as damage", named, 8*len(sound))
	rows, err := ReadParquet[row](path)
	require.NoError(t, err)
	require.Equal(t, want, rows)

	for size := len(sound) - 1; size >= 0; size-- {
		require.NoError(t, file.Truncate(int64(size)))
		_, err := ReadParquet[row](path)
		require.ErrorContains(t, err, "is damaged")
	}
}

func TestTextIsMadeValidAndBytesAreKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.parquet")
	require.NoError(t, WriteParquet(path, []row{{"a\xff", []string{"ok", "\xfeb"}, []byte{0xff}, 0}}))
	rows, err := ReadParquet[row](path)
	require.NoError(t, err)
	require.Equal(t, []row{{"a\uFFFD", []string{"ok", "\uFFFDb"}, []byte{0xff}, 0}}, rows)
}

func TestAFileWithoutChecksumsIsReadButMustHaveTheColumns(t *testing.T) {
	type text struct {
		Text string `parquet:"text"`
	}
	path := filepath.Join(t.TempDir(), "rows.parquet")
	require.NoError(t, parquet.WriteFile(path, []text{{"a"}}))
	rows, err := ReadParquet[text](path)
	require.NoError(t, err)
	require.Equal(t, []text{{"a"}}, rows)
	_, err = ReadParquet[row](path)
	require.ErrorContains(t, err, "it has no column words")
}

func TestAFailedWriteLeavesTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "value.json")
	require.NoError(t, WriteJSON(path, 1))
	err := Write(path, func(w io.Writer) error {
		_, err := w.Write(make([]byte, 1<<16))
		return errors.Join(err, syscall.ENOSPC)
	})
	require.ErrorIs(t, err, syscall.ENOSPC)
	require.ErrorContains(t, err, "cannot write "+path+", as the disk is full")
	require.ErrorContains(t, WriteParquet(path, []int{1}), "cannot write "+path)

	value, err := ReadJSON[int](path)
	require.NoError(t, err)
	require.Equal(t, 1, value)
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, entries, 1)
}
