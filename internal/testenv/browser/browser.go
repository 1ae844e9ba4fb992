// Package browser drives Chromium for tests. A step that fails ends the test.
//
// Scripts have $(selector) and $$(selector), which find what is not hidden,
// also inside the shadow roots that views are drawn in.
package browser

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
)

const prelude = `
const everywhere = (root, selector) => [...root.querySelectorAll("*")].flatMap((e) =>
  [...(e.matches(selector) ? [e] : []), ...(e.shadowRoot ? everywhere(e.shadowRoot, selector) : [])]);
const $$ = (selector) => everywhere(document, selector).filter((e) => e.checkVisibility());
const $ = (selector) => $$(selector)[0];
`

// FirstChart is an expression for the ECharts instance of the first chart in sight.
const FirstChart = `(await import(await Object.entries(caplabImports.urls).find(([key]) => key.startsWith("echarts/"))[1])).default.getInstanceByDom($(".plot"))`

// A Tab is the one tab of a browser that closes when its test ends.
type Tab struct {
	// Context is for the chromedp actions that Tab lacks.
	Context context.Context
	// Patience is how long each step may take: 25 seconds, unless changed.
	Patience time.Duration

	t      testing.TB
	mu     sync.Mutex
	errors []string
}

// Open starts Chromium, or skips the test as [testenv.Program] does.
func Open(t testing.TB) *Tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, nil, "chromium", "chromium-browser", "google-chrome")),
		chromedp.NoSandbox, chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(release)
	ctx, cancel := chromedp.NewContext(allocator)
	t.Cleanup(cancel)
	tab := &Tab{Context: ctx, Patience: 25 * time.Second, t: t}
	require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(1440, 900)))
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	require.NoError(t, err)
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.Type == chromedp.ConsoleError || message.IsException() {
				tab.mu.Lock()
				tab.errors = append(tab.errors, message.String())
				tab.mu.Unlock()
			}
		}
	}()
	return tab
}

// Errors returns the console's errors and the uncaught exceptions so far.
func (tab *Tab) Errors() []string {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	return append([]string{}, tab.errors...)
}

func run[T any](tab *Tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(tab.Context, tab.Patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

// Do runs chromedp actions.
func (tab *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	_, err := run(tab, chromedp.Steps(steps...))
	require.NoError(tab.t, err)
}

// Visit loads a page afresh, even if only its fragment differs from the last one's.
func (tab *Tab) Visit(url string) {
	tab.t.Helper()
	tab.Do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

func evaluate[T any](tab *Tab, expression string) (T, error) {
	return run(tab, chromedp.Evaluate[T](fmt.Sprintf("(async () => {%s return (%s); })()", prelude, expression), chromedp.EvalAwaitPromise))
}

// Eval returns the value of a JavaScript expression, which may use await.
func Eval[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	value, err := evaluate[T](tab, expression)
	require.NoError(tab.t, err, expression)
	return value
}

// Wait waits until an expression is true. It may throw meanwhile, and the page may reload.
func (tab *Tab) Wait(condition string) {
	tab.t.Helper()
	for deadline := time.Now().Add(tab.Patience); ; time.Sleep(100 * time.Millisecond) {
		met, err := evaluate[bool](tab, "Boolean("+condition+")")
		if met {
			return
		}
		if time.Now().After(deadline) {
			tab.Screenshot("failure")
			tab.t.Fatalf("%s did not come true (%v); the console's errors: %q", condition, err, tab.Errors())
		}
	}
}

// find waits for an element, and returns the expression that finds it.
func (tab *Tab) find(selector string) string {
	tab.t.Helper()
	element := "$(" + strconv.Quote(selector) + ")"
	tab.Wait(element)
	return element
}

// Texts returns the text of each element that a selector finds.
func (tab *Tab) Texts(selector string) []string {
	tab.t.Helper()
	return Eval[[]string](tab, "$$("+strconv.Quote(selector)+").map((e) => e.textContent.trim())")
}

// Click clicks an element, once it is there.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	tab.Wait(tab.find(selector) + ".click() ?? true")
}

// Set gives an input or a menu a value, as a user would.
func (tab *Tab) Set(selector, value string) {
	tab.t.Helper()
	Eval[[]bool](tab, fmt.Sprintf(`["input", "change"].map((name) => Object.assign(%s, {value: %q}).dispatchEvent(new Event(name)))`, tab.find(selector), value))
}

// Type presses keys, for whatever has the focus.
func (tab *Tab) Type(keys string) {
	tab.t.Helper()
	tab.Do(chromedp.KeyEvent(keys))
}

// Dark sets whether the system prefers a dark theme.
func (tab *Tab) Dark(dark bool) {
	tab.t.Helper()
	scheme := map[bool]string{false: "light", true: "dark"}[dark]
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(tab.Context, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	require.NoError(tab.t, err)
}

// Screenshot saves the whole page as name.png in the folder that
// CAPLAB_SCREENSHOTS names, if it is set.
func (tab *Tab) Screenshot(name string) {
	tab.t.Helper()
	if dir := os.Getenv("CAPLAB_SCREENSHOTS"); dir != "" {
		png, err := run(tab, chromedp.FullScreenshot(100))
		require.NoError(tab.t, err)
		testenv.Write(tab.t, dir, filepath.Base(name)+".png", png)
	}
}
