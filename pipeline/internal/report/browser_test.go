package report_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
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
	*testing.T
	ctx context.Context

	mu     sync.Mutex
	faults []string
}

func open(t *testing.T, html []byte) *tab {
	t.Helper()
	chromium := testenv.Program(t, "chromium")
	url := "file://" + testenv.WriteFile(t, filepath.Join(t.TempDir(), "report.html"), string(html))

	ctx, stop := context.WithTimeout(context.WithoutCancel(t.Context()), 3*time.Minute)
	ctx, _ = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	b := &tab{T: t}
	var quit context.CancelFunc
	b.ctx, quit = chromedp.NewContext(ctx, chromedp.WithListener(func(event any) {
		if fault := faultOf(event, url); fault != "" {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.faults = append(b.faults, fault)
		}
	}))
	t.Cleanup(func() {
		quit()
		stop()
		if faults := b.takeFaults(); faults != "" {
			t.Errorf("the page is not quiet:\n%s", faults)
		}
	})
	b.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(url))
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
		if url := e.Request.URL; url != page && !strings.HasPrefix(url, "data:") {
			return "request: " + url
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

// emulate sets the screen's width and the system's colour scheme.
func (b *tab) emulate(width int64, scheme string) {
	b.Helper()
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	}); err != nil {
		b.Fatal(err)
	}
	b.do(chromedp.EmulateViewport(width, 900))
	b.eval("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
}

// wantSound checks what must hold of any report, on a wide screen and on a phone.
func (b *tab) wantSound() {
	b.Helper()
	for _, width := range []int64{340, 1280} {
		b.emulate(width, "light")
		b.want("document.documentElement.scrollWidth <= innerWidth", true)
	}
	b.want(`$$("a").filter(a => !document.getElementById(a.hash.slice(1))).map(a => a.href)`, "")
	b.want(`$("main").innerHTML.replace(/src="[^"]*"/g, "").match(/.{0,40}(NaN|Infinity|undefined|ZgotmplZ).{0,40}/)`, "null")
	b.want(`$$("img").filter(img => !img.naturalWidth).length`, 0)
}
