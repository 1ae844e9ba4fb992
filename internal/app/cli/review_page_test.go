package cli

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/browser"
	"github.com/caplab/caplab/internal/testenv/vlmtest"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/review"
	"github.com/caplab/caplab/lib/score"
)

// A reviewPage is caplab review in a process of its own, open in a browser.
type reviewPage struct {
	*browser.Tab
	t       testing.TB
	server  *exec.Cmd
	address string
}

func startReview(t testing.TB, args ...string) (server *exec.Cmd, address string) {
	server = testenv.Caplab(t, append([]string{"review", "D", "--port", "0"}, args...)...)
	out, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() }) // it may have ended
	address, err = bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	return server, strings.TrimSpace(address)
}

func (p *reviewPage) start(args ...string) {
	p.server, p.address = startReview(p.t, args...)
	p.Visit(p.address)
}

func (p *reviewPage) alt(key string) {
	p.Do(chromedp.KeyEvent(key, chromedp.KeyModifiers(kb.ModifierAlt)))
}

func (p *reviewPage) name() string {
	p.Wait(`$("textarea") && !$("textarea").readOnly`)
	return p.Texts(".form h2")[0]
}

func (p *reviewPage) text() string { return browser.Eval[string](p.Tab, `$("textarea").value`) }

// write types over the caption.
func (p *reviewPage) write(caption string) {
	p.Wait(`$("textarea").select() ?? true`)
	p.Type(caption)
}

// leave presses a key that moves on, and returns the photo that it left.
func (p *reviewPage) leave(press func(string), key string) string {
	name := p.name()
	press(key)
	p.Wait(fmt.Sprintf(`$(".form h2")?.textContent !== %q`, name))
	return name
}

func (p *reviewPage) shows(selector, text string) {
	p.Wait(fmt.Sprintf(`$$(%q).some((e) => e.textContent.includes(%q))`, selector, text))
}

// round corrects so many drafts by keyboard, but for a held-out one that it approves as it is, and trains.
func (p *reviewPage) round(number, count int) {
	p.alt("1")
	p.name()
	p.Wait(`!$(".activity").textContent`)
	spared := false
	for i := range count {
		p.name()
		if !spared && strings.HasSuffix(p.Texts("#author")[0], "held out") {
			spared = true
		} else {
			p.write([]string{"a red", "a blue", "a red one"}[i%3])
		}
		p.leave(p.Type, kb.Enter)
	}
	p.Click("[name=train]")
	p.alt("3")
	p.shows("figcaption", fmt.Sprint("Loss of D-round-", number))
	p.shows(".rounds td", fmt.Sprint("round ", number))
}

func TestTwoRoundsInThePageWithAKillBetween(t *testing.T) {
	s := newStudio(t, 100)
	p := &reviewPage{Tab: browser.Open(t), t: t}
	p.Patience = time.Minute // programs compile, beside other tests
	p.start("--model", s.model, "--set", "data.max_words=12", "--set", "train.learning_rate=2e-2", "--set", "score.metrics=quick")
	p.round(1, 25)
	p.shows(".summary", "Too few to tell")
	p.alt("1")
	p.shows("#author", "Draft by D-round-1")

	require.NoError(t, p.server.Process.Kill())
	p.shows(".faults", "not running")
	require.NoError(t, os.Rename(filepath.Join("D", gjson.Get(contentOf(t, "D/reviews.jsonl"), "image").String()), "D/renamed.png"))
	p.start()
	p.shows(".counts", "25 approved, 0 excluded, 75 left")
	p.shows("#author", "Draft by D-round-1")
	p.round(2, 30)
	p.Screenshot("review-progress")

	t.Log("the command line has the same counts")
	found, report := asJSON[survey](t, "data", "D"), asJSON[reviewReport](t, "review", "D", "--status")
	heldOut := found.Splits["test"]
	require.Equal(t, 55, found.People)
	require.InDelta(t, 11, heldOut, 1)
	p.shows(".counts", "55 approved")
	p.shows("[name=compare]", fmt.Sprint("the ", heldOut, " held-out"))
	require.Equal(t, slices.Concat(report.Comparison.Table()[1:]...), p.Texts(".rounds td"))
	require.Equal(t, slices.Concat(report.Efforts.Table()[1:]...), p.Texts(".efforts td"))
	require.Equal(t, []int{25, 30}, []int{report.Efforts[0].Photos, report.Efforts[1].Photos})
	p.shows(".rounds .note", "favours the model that drafted it.")
	p.shows(".rounds .note", "by the first model and")

	t.Log("and compare has the same test")
	args := []string{"compare", "--refs", "D", "--split", "test", "--metrics", "cider"}
	for i, model := range [][]string{{s.model, "--set", "data.max_words=12"}, {"D-round-1"}, {"D-round-2"}} {
		args = append(args, testenv.Write(t, ".", fmt.Sprint(i, ".json"), succeeds(t, append([]string{"caption", "--json"}, append(model, "D")...)...).stdout))
	}
	for i, row := range asJSON[results.Comparison](t, args...).Rows {
		ours := report.Comparison.Rounds[i]
		require.Equal(t, heldOut, row.Images)
		require.InDelta(t, row.Scores[score.CIDEr], ours.CIDEr, 1e-9)
		if i > 0 {
			require.Equal(t, row.Differences[score.CIDEr].Interval, *ours.AgainstFirst.Interval)
			require.Equal(t, ours.AgainstFirst.Interval.Low > 0, ours.AgainstFirst.Verdict == review.Better)
		}
	}
}

func TestThePageByKeyboard(t *testing.T) {
	s := newStudio(t, 0)
	const markup = `<img src=x onerror=alert(1)>`
	for i := range 4 {
		testenv.Write(t, "D", fmt.Sprintf("trip/%s %d.jpg", markup, i), testenv.JPEG(t, testenv.Photo(i), 1))
	}
	testenv.Write(t, "D", "a.jpg", testenv.JPEG(t, testenv.Frame(9, 0), 1))
	testenv.Write(t, "D", "b.jpg", testenv.JPEG(t, testenv.Frame(9, 1), 1))
	testenv.Write(t, "D", "broken.jpg", "no image")
	p := &reviewPage{Tab: browser.Open(t), t: t}
	p.Patience = time.Minute
	p.start("--model", s.model, "--set", "data.max_words=8", "--set", "search.ban_words=picture")
	p.shows(".counts", "6 left, 1 unreadable")
	p.Wait(`!$(".activity").textContent`)

	t.Log("skip, back, exclude and undo")
	skipped := p.leave(p.Type, kb.PageDown)
	p.leave(p.Type, kb.PageUp)
	require.Equal(t, skipped, p.leave(p.alt, "x"))
	p.shows(".counts", "1 excluded")
	p.leave(p.alt, "z")
	p.shows(".counts", "0 excluded")
	require.Equal(t, skipped, p.name())

	t.Log("other captions, a broken rule, and a reload")
	draft := p.text()
	p.alt(kb.ArrowDown)
	p.Wait(fmt.Sprintf(`$$(".offers li").length > 1 && $("textarea").value !== %q`, draft))
	p.write("A picture " + markup)
	p.shows("#broken", `it has "picture", which is banned`)
	p.Do(chromedp.Reload())
	require.Equal(t, []string{skipped, "A picture " + markup}, []string{p.name(), p.text()})
	p.leave(p.Type, kb.Enter)
	require.Equal(t, []string{"A picture " + markup}, s.references("D"))

	t.Log("the grid, a twin's caption, and a second writer")
	p.alt("2")
	p.Wait(`Boolean(globalThis.earlierTile = $("button[name='b.jpg']"))`) // which a quick click hits, before the grid is drawn again
	p.Click(`button[name="a.jpg"]`)
	p.shows(".form h2", "a.jpg")
	p.write("A soft pattern.")
	p.leave(p.Type, kb.Enter)
	p.alt("2")
	p.Wait(`earlierTile.click() ?? true`)
	p.shows(".form h2", "b.jpg")
	p.shows("button", "Yours, for a near-equal photo")
	p.alt(kb.ArrowDown)
	p.Wait(`$("textarea").value === "A soft pattern."`)
	s.decide(s.review(), map[string]string{"b.jpg": "From elsewhere."})
	p.Type(kb.Enter)
	p.shows(".faults", "From elsewhere.")
	require.Contains(t, s.references("D"), "From elsewhere.")
	p.leave(p.Type, kb.Enter)

	t.Log("filters, and find and replace")
	p.alt("2")
	tiles := func(count int) { p.Wait(fmt.Sprint(`$$(".tiles li").length === `, count)) }
	tiles(7)
	p.Set("[name=Folder]", "trip")
	tiles(4)
	p.Set("[name=Folder]", "")
	p.Set("[name=State]", "approved")
	p.Set("[aria-label='Caption or name']", "SOFT")
	tiles(2)
	p.Click("[name='select all']")
	p.Set("[aria-label=Find]", "soft")
	p.Set("[aria-label='Replace with']", "$& hard")
	p.shows("[name=replace]", "approve 2")
	p.Click("[name=replace]")
	tiles(0)
	require.Contains(t, s.references("D"), "A $& hard pattern.")
	p.alt("z")
	tiles(2)

	t.Log("every view fits a phone, and names its controls")
	p.Do(chromedp.EmulateViewport(420, 800))
	for i := range 4 {
		p.alt(fmt.Sprint(i + 1))
		require.True(t, browser.Eval[bool](p.Tab, `$("main").scrollWidth <= 420 && document.documentElement.scrollWidth <= 420`), i)
		require.Empty(t, browser.Eval[[]string](p.Tab, `$$("button, input, select, textarea, a, img, progress").filter((e) => !(e.ariaLabel || e.alt || e.labels?.length || e.textContent)).map((e) => e.outerHTML)`))
		p.Screenshot(fmt.Sprint("review-narrow-", i))
	}
	p.Click("[name=sidecars]")
	p.shows("footer", "Wrote 3 text files")
	require.Contains(t, browser.Eval[string](p.Tab, `await (await fetch($("a").href)).text()`), "a.jpg,A soft pattern.,approved")
	require.Empty(t, slices.DeleteFunc(p.Errors(), func(message string) bool { return strings.Contains(message, "409") }))
}

func TestOnlyItsOwnPageReachesTheServer(t *testing.T) {
	s := newStudio(t, 1)
	testenv.Write(t, ".", "outside.png", testenv.PNG(t, 5))
	testenv.Write(t, "D", "notes.md", "private")
	_, address := startReview(t, "--model", s.model)
	origin, token, _ := strings.Cut(address, "/?")
	require.True(t, strings.HasPrefix(origin, "http://127.0.0.1:"))
	status := func(method, path, header, value string) int {
		request, err := http.NewRequestWithContext(t.Context(), method, origin+path, strings.NewReader("null"))
		require.NoError(t, err)
		if request.Header.Set(header, value); header == "Host" {
			request.Host = value
		}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	require.Equal(t, 200, status("POST", "/api/state?"+token, "Origin", origin))
	require.Equal(t, 200, status("GET", "/image?name=p000.png&"+token, "Accept", "*/*"))
	require.Equal(t, 403, status("POST", "/api/train?"+token, "Origin", "http://localhost:1"))
	require.Equal(t, 403, status("POST", "/api/train?"+token, "Origin", "null"))
	require.Equal(t, 403, status("GET", "/?"+token, "Host", "example.com"))
	require.Equal(t, 405, status("GET", "/api/train?"+token, "Accept", "*/*"))
	for _, path := range []string{"/", "/?token=", "/?token=wrong", "/image?name=p000.png", "/table?format=csv"} {
		require.Equal(t, 403, status("GET", path, "Accept", "*/*"), path)
	}
	for _, name := range []string{"../outside.png", "notes.md", ".caplab.rounds"} {
		require.Equal(t, 404, status("GET", "/image?name="+name+"&"+token, "Accept", "*/*"), name)
	}
}

// BenchmarkReviewPage opens 20,000 photos with a cold cache, and approves one at each turn while the rest are drafted.
func BenchmarkReviewPage(b *testing.B) {
	b.Chdir(b.TempDir())
	for i := range 20_000 {
		testenv.Write(b, "D", fmt.Sprintf("%02d/%05d.jpg", i%20, i), testenv.JPEG(b, testenv.Photo(i), 1))
	}
	p, model := &reviewPage{Tab: browser.Open(b), t: b}, vlmtest.Folder(b)
	start := time.Now()
	p.start("--model", model, "--runs", b.TempDir(), "--set", "data.max_words=8")
	p.shows(".counts", "20,000 left")
	opened := time.Since(start)
	memory := func() float64 {
		info, err := (&process.Process{Pid: int32(p.server.Process.Pid)}).MemoryInfo()
		require.NoError(b, err)
		return float64(info.RSS) / 1e6
	}
	p.Patience = 20 * time.Minute
	var waits []float64
	approve := func() {
		p.name()
		waits = append(waits, browser.Eval[float64](p.Tab, `await (async () => {
			const [text, name] = [$("textarea"), $(".form h2")];
			const [before, start] = [name.textContent, performance.now()];
			text.value = "Mine.";
			text.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true, composed: true }));
			while (name.textContent === before) await new Promise(requestAnimationFrame);
			await $(".frame img").decode();
			return performance.now() - start;
		})()`))
	}
	for range 100 {
		approve()
	}
	slices.Sort(waits)
	whileDrafting := waits[len(waits)/2]
	p.Wait(`!$(".activity").textContent`)
	before := memory()
	for waits = nil; b.Loop(); {
		approve()
	}
	slices.Sort(waits)
	b.ReportMetric(opened.Seconds(), "s-to-open")
	b.ReportMetric(whileDrafting, "ms-median-while-drafting")
	b.ReportMetric(waits[len(waits)/2], "ms-median")
	b.ReportMetric(waits[len(waits)*99/100], "ms-p99")
	b.ReportMetric(before, "MB-before")
	b.ReportMetric(memory(), "MB-after")
}
