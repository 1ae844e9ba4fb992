package chart

import (
	"bytes"
	"context"
	"encoding/json"
	"math"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/track"
)

func TestThinningKeepsSpikes(t *testing.T) {
	points := make([]track.Point, 1_000_000)
	for i := range points {
		points[i] = track.Point{Step: int64(i), Value: math.Sin(float64(i))}
	}
	points[123_457].Value, points[123_458].Value, points[700_001].Value = 50, math.NaN(), -50
	thinned := thin(points, maxPoints)
	require.Less(t, len(thinned), maxPoints+10)
	require.True(t, slices.IsSortedFunc(thinned, func(a, b track.Point) int { return int(a.Step - b.Step) }))
	for _, step := range []int64{0, 123_457, 123_458, 700_001, 999_999} {
		require.True(t, slices.ContainsFunc(thinned, func(p track.Point) bool { return p.Step == step }), step)
	}
}

// probe runs after the page's own script, and writes what was drawn into the title.
const probe = `<script>
const chart = echarts.getInstanceByDom(document.querySelector(".chart"));
chart.dispatchAction({type: "showTip", seriesIndex: 0, dataIndex: 0});
document.querySelector("input").click();
const option = chart.getOption();
document.title = encodeURIComponent(JSON.stringify({
  canvases: document.querySelectorAll(".chart canvas").length,
  names: option.series.map(s => s.name),
  marks: option.series[0].markLine.data.map(m => m.name),
  shown: option.series.map(s => option.legend[0].selected[s.name]),
  injected: document.querySelectorAll("img").length,
}));
</script></body>`

func TestTheReportDrawsInChromium(t *testing.T) {
	browser := testenv.Program(t, nil, "chromium", "chromium-browser", "google-chrome")
	const hostile = `</script><img src=x onerror="console.error('ran')">__f__alert(1)__f__`
	store := track.Open(t.TempDir())
	var runs []*track.Run
	for _, name := range []string{hostile, "plain", "torn"} {
		config, err := json.Marshal(map[string]string{hostile: name})
		require.NoError(t, err)
		w, err := store.Create(track.Spec{Name: name, Config: config})
		require.NoError(t, err)
		for step, value := range []float64{3, math.NaN(), 0, math.Inf(1), 1} {
			w.Log("loss", int64(step), 0, value)
			w.Log(hostile, int64(step), 0, 1)
		}
		w.SetScores("val", name, map[string]float64{"accuracy": 0.5})
		run, err := w.Close(track.Finished, nil)
		require.NoError(t, err)
		runs = append(runs, run)
	}
	testenv.Write(t, runs[2].Dir, "metrics/00000000.parquet", "torn")
	var page strings.Builder
	require.NoError(t, Report(&page, runs))
	require.Contains(t, page.String(), "The curves of torn are missing")
	require.Contains(t, page.String(), "The scores on val were not all measured alike")

	dir := t.TempDir()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--user-data-dir=" + filepath.Join(dir, "profile"), "--enable-logging=stderr", "--dump-dom",
		"file://" + testenv.Write(t, dir, "report.html", strings.TrimSuffix(page.String(), "</body>\n</html>\n")+probe),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // without which it does not start as root
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, browser, args...)
	cmd.Stderr = &log
	dom, err := cmd.Output()
	require.NoError(t, err, log.String())
	require.NotContains(t, log.String(), ":CONSOLE", "no script error, and nothing that the page's policy had to block")

	_, title, _ := strings.Cut(string(dom), "<title>")
	title, _, _ = strings.Cut(title, "</title>")
	title, err = url.PathUnescape(title)
	require.NoError(t, err)
	name, err := json.Marshal(hostile)
	require.NoError(t, err)
	require.JSONEq(t, `{"canvases": 2, "names": [`+string(name)+`, "plain"], "marks": ["NaN", "+Inf"], "shown": [false, true], "injected": 0}`, title)
}
