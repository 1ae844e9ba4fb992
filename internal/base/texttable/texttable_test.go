package texttable

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCellsStayText(t *testing.T) {
	rows := [][]string{{"", "=1+1"}, {"a_b|<i>\n\x1b", "-0.5"}}
	var text, csv strings.Builder
	require.NoError(t, Text(&text, rows))
	require.Equal(t, "           =1+1\na_b|<i>    -0.5\n", text.String())
	require.NoError(t, CSV(&csv, rows))
	require.Equal(t, ",'=1+1\n\"a_b|<i>\n \",-0.5\n", csv.String())

	paper := Paper{Header: rows[0], Rows: []PaperRow{{Label: rows[1][0], Cells: []PaperCell{{Value: "-0.5"}}}}}
	require.Contains(t, paper.Markdown(), `| a\_b\|\<i\>   | -0.5 |`)
	require.Contains(t, paper.LaTeX(), `a\_b\textbar{}\textless{}i\textgreater{}   & $-$0.5 \\`)
}

func FuzzAGuardedCellReadsBack(f *testing.F) {
	for _, cell := range []string{"-a.png", "'=1", "''+", "-5", "'-5", "'tis", " @x", ""} {
		f.Add(cell)
	}
	f.Fuzz(func(t *testing.T, cell string) { require.Equal(t, PlainLines(cell), Unguard(Guard(cell))) })
}
