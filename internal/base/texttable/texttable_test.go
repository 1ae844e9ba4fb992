package texttable

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCellsStayText(t *testing.T) {
	rows := [][]string{{"", "=1+1"}, {"a_b|<i>\n\x1b", "-0.5"}}
	for format, want := range map[string]string{
		"text":     "           =1+1\na_b|<i>    -0.5\n",
		"markdown": "|  | =1+1 |\n| --- | --- |\n| a\\_b\\|\\<i\\>   | -0.5 |\n",
		"csv":      ",'=1+1\n\"a_b|<i>\n \",-0.5\n",
		"latex":    "\\begin{tabular}{lr}\n\\hline\n & =1+1 \\\\\n\\hline\na\\_b\\textbar{}\\textless{}i\\textgreater{}   & -0.5 \\\\\n\\hline\n\\end{tabular}\n",
	} {
		write, err := Format(format)
		require.NoError(t, err)
		var out strings.Builder
		require.NoError(t, write(&out, rows))
		require.Equal(t, want, out.String(), format)
	}
}
