// Package report renders a stored audit as one HTML file that needs no network.
//
// The templates write all that can be read without scripts. The scripts draw the
// charts, the concept tables and an opened row from JSON in the page, one at a time, so
// a thousand classes cost no more to show than ten.
package report

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"sync"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

// maxBytes is the size that the page keeps within, as far as showing fewer sampled rows can bring that about.
// The rows that only the review shows come on top.
const maxBytes = 2_900_000

var (
	//go:embed templates
	templateFiles embed.FS
	//go:embed assets
	assets embed.FS
)

// join returns the contents of some assets, one after another.
func join(names ...string) (text string) {
	for _, name := range names {
		data, err := assets.ReadFile("assets/" + name)
		if err != nil {
			panic(err)
		}
		text += string(data)
	}
	return text
}

var templates = sync.OnceValue(func() *template.Template {
	style := join("style.css")
	script := join("dom.js", "address.js", "chart.js", "ranking.js", "rows.js", "csv.js", "review.js", "summary.js", "map.js", "concepts.js", "start.js")
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style":   func() template.CSS { return template.CSS(style) },
		"script":  func() template.JS { return template.JS(script) },
		"policy":  func() string { return policy(style, script) },
		"count":   count,
		"number":  number,
		"percent": percent,
		"plural":  plural,
		"size":    func(l *list) string { return count(int64(len(l.Entries))) },
		"whole":   whole,
		"clip":    clip,
	}).ParseFS(templateFiles, "templates/*.html"))
})

// Render returns the report of an audit. The run gives its date, input and baseline,
// and may be nil. The same two always give the same bytes.
func Render(a *audit.Audit, run *result.Run) ([]byte, error) {
	p := newPage(a, run)
	for {
		var html bytes.Buffer
		if err := templates().ExecuteTemplate(&html, "page.html", p); err != nil {
			return nil, fmt.Errorf("render the report: %w", err)
		}
		if !p.shed(html.Len() - p.reviewBytes - maxBytes) {
			return html.Bytes(), nil
		}
	}
}

// policy is a Content-Security-Policy under which the page can load nothing,
// run only its own script, and turn no string into markup.
func policy(style, script string) string {
	hash := func(source string) string {
		sum := sha256.Sum256([]byte(source))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return "default-src 'none'; img-src data:; style-src " + hash(style) + "; script-src " + hash(script) +
		"; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
}
