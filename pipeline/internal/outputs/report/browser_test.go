package report_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/embaudit/embaudit/internal/testenv"
)

// A tab is a report open in headless Chromium. Anything that the page logs,
// throws or requests fails the test.
type tab struct {
	testing.TB
	ctx    context.Context
	screen screen
	url    string

	mu     sync.Mutex
	faults []string
}

// browser is the one Chromium that all tabs share, since starting it costs more than most tests.
var browser struct {
	sync.Once
	ctx  context.Context
	quit context.CancelFunc
	err  error
}

func TestMain(m *testing.M) {
	m.Run()
	if browser.quit != nil {
		browser.quit()
	}
}

// The screens that the tests use.
var desktop, phone = screen{"desktop", 1280, 900}, screen{"phone", 360, 640}

type screen struct {
	name          string
	width, height int64
}

// onEachScreen runs a test on a new tab of each size.
func onEachScreen(t *testing.T, html []byte, test func(*tab)) {
	t.Helper()
	testenv.Slow(t)
	for _, s := range []screen{desktop, phone} {
		t.Run(s.name, func(t *testing.T) { test(openOn(t, s, html)) })
	}
}

func open(t testing.TB, html []byte) *tab {
	t.Helper()
	return openOn(t, desktop, html)
}

func openOn(t testing.TB, s screen, html []byte) *tab {
	t.Helper()
	chromium := testenv.Program(t, "chromium")
	browser.Do(func() {
		browser.ctx, browser.quit = chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
			chromedp.ExecPath(chromium), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
		browser.ctx, _ = chromedp.NewContext(browser.ctx)
		browser.err = chromedp.Do(browser.ctx)
	})
	if browser.err != nil {
		t.Fatal(browser.err)
	}

	file := url.URL{Scheme: "file", Path: testenv.WriteFile(t, filepath.Join(t.TempDir(), "report.html"), string(html))}
	b := &tab{TB: t, screen: s, url: file.String()}
	ctx, stop := context.WithTimeout(browser.ctx, 3*time.Minute)
	var closeTab context.CancelFunc
	b.ctx, closeTab = chromedp.NewContext(ctx, chromedp.WithListener(func(event any) {
		if fault := faultOf(event, b.url); fault != "" {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.faults = append(b.faults, fault)
		}
	}))
	t.Cleanup(func() {
		closeTab()
		stop()
		if faults := b.takeFaults(); faults != "" {
			t.Errorf("the page is not quiet:\n%s", faults)
		}
	})
	b.do(chromedp.EmulateViewport(s.width, s.height), chromedp.Navigate(b.url))
	return b
}

func faultOf(event any, page string) string {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		return "exception: " + e.ExceptionDetails.Exception.Description
	case *runtime.EventConsoleAPICalled:
		return fmt.Sprint("console.", e.Type)
	case *log.EventEntryAdded:
		return "log: " + e.Entry.Text
	case *network.EventRequestWillBeSent:
		if to := e.Request.URL; !strings.HasPrefix(to, page) && !strings.HasPrefix(to, "data:") {
			return "request: " + to
		}
	}
	return ""
}

func (b *tab) takeFaults() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	faults := strings.Join(b.faults, "\n")
	b.faults = nil
	return faults
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

// eval returns the value of a JavaScript expression as text. Like a browser's
// console, it offers $ and $$.
func (b *tab) eval(expression string) string {
	b.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)",
		chromedp.EvalWithCommandLineAPI, chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	return text
}

func (b *tab) number(expression string) float64 {
	b.Helper()
	x, err := strconv.ParseFloat(b.eval(expression), 64)
	if err != nil {
		b.Fatal(err)
	}
	return x
}

func (b *tab) want(expression string, want any) {
	b.Helper()
	if got := b.eval(expression); got != fmt.Sprint(want) {
		b.Errorf("%s\n got: %s\nwant: %v", expression, got, want)
	}
}

func (b *tab) wantText(selector, want string) {
	b.Helper()
	b.want(fmt.Sprintf("$(%q).textContent", selector), want)
}

func (b *tab) wantVisible(selector string, n int) {
	b.Helper()
	b.want(fmt.Sprintf("$$(%q).filter(e => e.checkVisibility()).length", selector), n)
}

func (b *tab) click(selector string) {
	b.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *tab) press(selector, keys string) {
	b.Helper()
	b.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(keys))
}

// wantAll compares the texts of all that a selector finds, joined by bars.
func (b *tab) wantAll(selector, want string) {
	b.Helper()
	b.want(fmt.Sprintf(`$$(%q).filter(e => e.checkVisibility()).map(e => e.textContent.trim()).join("|")`, selector), want)
}

// wantOnScreen checks that an element can be seen whole without scrolling.
func (b *tab) wantOnScreen(selector string) {
	b.Helper()
	b.want(fmt.Sprintf(`(r => r.height > 0 && r.top >= $(".masthead").offsetHeight && r.bottom <= innerHeight || JSON.stringify(r))($(%q).getBoundingClientRect())`, selector), true)
}

// choose picks an option as a user's click would.
func (b *tab) choose(selector, value string) {
	b.Helper()
	b.eval(fmt.Sprintf(`Object.assign($(%q), {value: %q}).dispatchEvent(new Event("change"))`, selector, value))
}

// back presses Back, within the page.
func (b *tab) back() {
	b.Helper()
	b.eval(`new Promise(done => { addEventListener("popstate", done, {once: true}); history.back() })`)
}

// visit loads the page afresh at an address, as someone who was sent it would.
func (b *tab) visit(hash string) {
	b.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(b.url+hash))
}

// leaveAndReturn goes to another page, and presses Back.
func (b *tab) leaveAndReturn() {
	b.Helper()
	b.do(chromedp.Navigate("about:blank"))
	b.eval("void setTimeout(() => history.back())")
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if back, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`location.protocol === "file:" && document.readyState === "complete"`)); back {
			return
		} else if time.Since(start) > time.Minute {
			b.Fatal("the page did not come back")
		}
	}
}

// emulate sets the screen's width, the medium ("" or "print") and the system's colour scheme.
func (b *tab) emulate(width int64, medium, scheme string) {
	b.Helper()
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media: medium, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	}); err != nil {
		b.Fatal(err)
	}
	b.do(chromedp.EmulateViewport(width, b.screen.height))
	b.eval("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
}

// wantSound checks what must hold of any report, on a wide screen and on a phone.
func (b *tab) wantSound() {
	b.Helper()
	for _, width := range []int64{340, b.screen.width} {
		b.emulate(width, "", "light")
		b.want("document.documentElement.scrollWidth <= innerWidth", true)
	}
	b.want(`$$("a").filter(a => !a.hash.startsWith("#?row=") && !document.getElementById(a.hash.slice(1).split("?")[0])).map(a => a.href)`, "")
	b.want(`(({rows}) => $$('a[href^="#?row="]').map(a => a.hash.slice(6)).filter(key => !rows[key]))(JSON.parse($("#audit").textContent))`, "")
	b.want(`($("main").innerHTML + $("#opened").innerHTML).replace(/src="[^"]*"/g, "").match(/.{0,40}(NaN|Infinity|undefined|ZgotmplZ|\[object).{0,40}/)`, "null")
	b.want(`$$("img").filter(img => !img.naturalWidth).length`, 0)
}
