package report_test

import (
	"flag"
	"fmt"
	"path/filepath"

	"github.com/chromedp/chromedp"

	"github.com/embaudit/embaudit/internal/testenv"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the tested reports, to look at")

// photograph saves a screenful from the top of each element, in both themes, if the flag asks for that.
func (b *tab) photograph(name string, selectors ...string) {
	b.Helper()
	if *screenshots == "" {
		return
	}
	for _, theme := range []string{"dark", "light"} {
		b.emulate(b.screen.width, "", theme)
		for _, selector := range selectors {
			b.eval(fmt.Sprintf("($(%q).scrollIntoView(), new Promise(done => setTimeout(done, 200)))", selector))
			picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
			if err != nil {
				b.Fatal(err)
			}
			testenv.WriteFile(b, filepath.Join(*screenshots, fmt.Sprintf("%s-%s-%s-%s.png", name, selector[1:], b.screen.name, theme)), string(picture))
		}
	}
}
