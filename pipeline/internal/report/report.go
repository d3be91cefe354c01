// Package report renders a stored audit as one HTML file that needs no network.
//
// The templates write all that can be read without scripts. The scripts draw the
// charts and the concept tables from JSON in the page, one family at a time, so
// a thousand classes cost no more to show than ten.
package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"sync"

	"github.com/embaudit/embaudit/pipeline/internal/audit"
)

var (
	//go:embed templates
	templateFiles embed.FS

	//go:embed assets/style.css
	style string
	//go:embed assets/dom.js
	domJS string
	//go:embed assets/chart.js
	chartJS string
	//go:embed assets/summary.js
	summaryJS string
	//go:embed assets/map.js
	mapJS string
	//go:embed assets/concepts.js
	conceptsJS string
)

var templates = sync.OnceValue(func() *template.Template {
	script := domJS + chartJS + summaryJS + mapJS + conceptsJS
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style":   func() template.CSS { return template.CSS(style) },
		"script":  func() template.JS { return template.JS(script) },
		"policy":  func() string { return policy(style, script) },
		"count":   count,
		"number":  number,
		"percent": percent,
		"plural":  plural,
	}).ParseFS(templateFiles, "templates/*.html"))
})

// Render writes the report of a. The same audit always gives the same bytes.
func Render(w io.Writer, a *audit.Audit) error {
	if err := templates().ExecuteTemplate(w, "page.html", newPage(a)); err != nil {
		return fmt.Errorf("render the report: %w", err)
	}
	return nil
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
