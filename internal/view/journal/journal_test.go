package journal

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/progress"
)

func TestLinesAreKeptAsTextAndBarsAreNot(t *testing.T) {
	var shown string
	j := &journal{display: func(html string) { shown = html }}
	log := progress.Logger(j)
	log.Warn("<b>")
	log.Info("first")
	log.Debug("unseen")
	fmt.Fprintln(j, "<i>")
	bar := progress.Count(j, "encoding", 10)
	bar.Add(5)
	require.Contains(t, shown, "(5/10)")
	bar.Close()
	require.Contains(t, shown, ">&lt;i&gt;</summary>first\n&lt;i&gt;</details><b>warning: &lt;b&gt;</b>")

	for i := range 2 * mostLines {
		fmt.Fprintln(j, i)
	}
	require.Len(t, j.lines, mostLines)
	require.Contains(t, shown, "warning: ")
}
