//go:build ui

package console_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// waitTimeout bounds each wait. Only a failing test uses it up.
const waitTimeout = 90 * time.Second

const phoneWidth, desktopWidth = 390, 1280

// isVerdict matches the console's only writes.
var isVerdict = regexp.MustCompile(`/streams/\d+/(approve|reject)\?`)

// chromium is the browser that all the tests share.
var chromium context.Context

func TestMain(m *testing.M) {
	path, err := findChromium()
	if err != nil {
		log.Fatal(err)
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.NoFirstRun, chromedp.WSURLReadTimeout(waitTimeout),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // It will not start as root with its sandbox.
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-sync", true), chromedp.Flag("disable-quic", true),
		// No name resolves, so neither a page nor the browser's own services can leave the machine.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
	)...)
	defer stop()
	chromium, _ = chromedp.NewContext(allocator)
	if err := chromedp.Do(chromium); err != nil {
		log.Panicf("starting %s: %v", path, err)
	}
	if binaries, err = os.MkdirTemp("", "sealfeed-console"); err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(binaries)
	m.Run()
}

func findChromium() (string, error) {
	if path := os.Getenv("CHROMIUM"); path != "" {
		return exec.LookPath(path)
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("the console's tests need Chromium: put it on PATH, or set CHROMIUM to its path")
}

// tab is a browser tab on one server. It fails its test if the page throws, breaks its security
// policy, or makes a request to anything but that server.
type tab struct {
	t      *testing.T
	ctx    context.Context
	origin string
	loads  int

	mu       sync.Mutex
	faults   []string
	requests []string
}

func newTab(t *testing.T, origin string) *tab {
	b := &tab{t: t, origin: origin}
	ctx, closeTab := chromedp.NewContext(chromium, chromedp.WithListener(b.observe))
	b.ctx = ctx
	t.Cleanup(func() {
		closeTab()
		for _, fault := range b.takeFaults() {
			t.Error(fault)
		}
	})
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(desktopWidth, 860)); err != nil {
		t.Fatal(err)
	}
	return b
}

func (b *tab) observe(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		b.faults = append(b.faults, "the page threw: "+e.ExceptionDetails.Text+" "+e.ExceptionDetails.Exception.Description)
	case *cdplog.EventEntryAdded:
		if e.Entry.Level == "error" && e.Entry.Source != "network" { // The browser logs each refusal of the API.
			b.faults = append(b.faults, fmt.Sprintf("%s error: %s", e.Entry.Source, e.Entry.Text))
		}
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, e.Request.URL)
		isOwn := strings.HasPrefix(strings.TrimPrefix(e.Request.URL, "blob:"), b.origin+"/")
		if !isOwn || e.Request.Method != http.MethodGet && !isVerdict.MatchString(e.Request.URL) {
			b.faults = append(b.faults, "the page asked for "+e.Request.Method+" "+e.Request.URL)
		}
	}
}

func (b *tab) takeFaults() (faults []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	faults, b.faults = b.faults, nil
	return faults
}

// requested reports whether any request's URL has had the text in it.
func (b *tab) requested(text string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(b.requests, func(url string) bool { return strings.Contains(url, text) })
}

func run[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, waitTimeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

// eval returns the value of a JavaScript expression, whose verbs are filled in with the arguments as JSON.
func eval[T any](b *tab, expression string, args ...any) T {
	b.t.Helper()
	for i, arg := range args {
		args[i], _ = json.Marshal(arg)
	}
	return run(b, chromedp.Evaluate[T](fmt.Sprintf(expression, args...), chromedp.EvalAwaitPromise))
}

// until waits for the check to have no complaint.
func (b *tab) until(check func() (complaint string)) {
	b.t.Helper()
	deadline := time.Now().Add(waitTimeout)
	for complaint := check(); complaint != ""; complaint = check() {
		if time.Now().After(deadline) {
			b.t.Fatalf("%s\nat %s the page reads:\n%.1500s", complaint, b.hash(), eval[string](b, "document.body.innerText"))
		}
		time.Sleep(25 * time.Millisecond)
	}
}

// open loads the console afresh at a fragment.
func (b *tab) open(hash string) {
	b.t.Helper()
	b.loads++ // A new fragment alone would not load the page.
	run(b, chromedp.Navigate(fmt.Sprintf("%s/?load=%d%s", b.origin, b.loads, hash)))
}

// signIn gives a token to a console that asks for one.
func (b *tab) signIn(token string) {
	b.t.Helper()
	b.open("")
	b.expect("h1", "This server needs a token")
	b.press(token + kb.Enter)
	b.expect("h1", "Feeds")
}

// submit replaces the text of a field, and presses Enter.
func (b *tab) submit(field, text string) {
	b.t.Helper()
	b.expect("#field-"+field, "")
	eval[bool](b, `(() => { const input = document.getElementById(%s); input.value = %s; input.focus(); return true })()`,
		"field-"+field, text)
	b.press(kb.Enter)
	// By the time that a timer fires, the browser has told the page of its new URL.
	eval[bool](b, "new Promise((resolve) => setTimeout(resolve, 0, true))")
}

func (b *tab) hash() string { return eval[string](b, "location.hash") }

// texts returns the text of each match, with a row's cells parted by " | ". It returns none while a view loads.
func (b *tab) texts(selector string) []string {
	b.t.Helper()
	return eval[[]string](b, `document.querySelector("main[aria-busy=false]") ? Array.from(document.querySelectorAll(%s),
		(e) => e.matches("tr, .pair") ? Array.from(e.children, (c) => c.textContent).join(" | ") : e.textContent) : []`, selector)
}

// expect waits until the matches have exactly these texts. A text that ends in "*" is a prefix.
func (b *tab) expect(selector string, want ...string) {
	b.t.Helper()
	b.until(func() string {
		got := b.texts(selector)
		if slices.EqualFunc(got, want, func(text, pattern string) bool {
			prefix, wild := strings.CutSuffix(pattern, "*")
			return text == pattern || wild && strings.HasPrefix(text, prefix)
		}) {
			return ""
		}
		return fmt.Sprintf("%s is\n%.200q, want\n%.200q", selector, got, want)
	})
}

// click clicks, with the mouse, the first link or button that has the label.
func (b *tab) click(label string) {
	b.t.Helper()
	b.clickAmong("a, button", label)
}

func (b *tab) clickAmong(selector, label string) {
	b.t.Helper()
	var point []float64
	b.until(func() string {
		point = eval[[]float64](b, `(() => {
			const target = [...document.querySelectorAll(%s)].find((e) => e.textContent === %s);
			if (!target || document.querySelector("main[aria-busy=true]")) return [];
			target.scrollIntoView({block: "center"});
			const box = target.getClientRects()[0]; // Its middle may be cut off by its cell.
			return [box.x + 3, box.y + box.height / 2];
		})()`, selector, label)
		if len(point) == 0 {
			return "there is nothing to click called " + label
		}
		return ""
	})
	run(b, chromedp.MouseClickXY(point[0], point[1]))
}

// press types as a keyboard does. chromedp.KeyEvent sends each character apart from its key, so it
// would arrive even when the page has taken the key for a shortcut.
func (b *tab) press(keys string) {
	b.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			if _, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, *event); err != nil {
				b.t.Fatal(err)
			}
		}
	}
}

func (b *tab) prefer(scheme string) {
	b.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		b.t.Fatal(err)
	}
}

// look checks that the view fits a phone's window and a desktop's. If SCREENSHOTS names a folder, it saves each in light and dark.
func (b *tab) look(name string) {
	b.t.Helper()
	for _, size := range []struct {
		name  string
		width int64
	}{{name + "-narrow", phoneWidth}, {name, desktopWidth}} {
		b.resize(size.width)
		if eval[bool](b, "document.documentElement.scrollWidth > innerWidth") {
			b.t.Errorf("%s is wider than its window", size.name)
		}
		if folder := os.Getenv("SCREENSHOTS"); folder != "" {
			b.save(filepath.Join(folder, size.name))
		}
	}
}

func (b *tab) resize(width int64) {
	b.t.Helper()
	run(b, chromedp.EmulateViewport(width, 860))
}

func (b *tab) save(path string) {
	b.t.Helper()
	for _, scheme := range []string{"dark", "light"} {
		b.prefer(scheme)
		image := run(b, chromedp.CaptureScreenshot())
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path+"-"+scheme+".png", image, 0o644)); err != nil {
			b.t.Fatal(err)
		}
	}
}

// expectInView fails unless there are matches, and each is drawn whole within the window's width.
func (b *tab) expectInView(selector string) {
	b.t.Helper()
	whole := eval[[]bool](b, `Array.from(document.querySelectorAll(%s), (e) =>
		e.checkVisibility() && e.getBoundingClientRect().right <= innerWidth && e.scrollWidth <= e.clientWidth + 1)`, selector)
	if len(whole) == 0 || slices.Contains(whole, false) {
		b.t.Errorf("at %s, whether each %s is in view: %v", b.hash(), selector, whole)
	}
}

// expectWith waits until some match has the text in it.
func (b *tab) expectWith(selector, part string) {
	b.t.Helper()
	b.until(func() string {
		got := b.texts(selector)
		if slices.ContainsFunc(got, func(text string) bool { return strings.Contains(text, part) }) {
			return ""
		}
		return fmt.Sprintf("%s is\n%.300q, and none has %q", selector, got, part)
	})
}
