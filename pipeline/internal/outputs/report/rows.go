package report

import (
	"encoding/base64"
	"encoding/json"
	"html/template"
	"slices"
	"strconv"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

// A row is all that the page knows of one row of the data. Any row can be opened.
type row struct {
	Key   string `json:"-"` // its number, after a "b" if it is the baseline's
	ID    *name  `json:"id"`
	Label *int   `json:"label,omitempty"`
	Text  string `json:"text,omitempty"`
	// Image is a data URL. It is empty once a card has it, so that the page holds each image once.
	Image string `json:"image,omitempty"`
	// Blank says that it has no text where the others do, and Bare that its preview was not read.
	Blank bool   `json:"blank,omitempty"`
	Bare  bool   `json:"bare,omitempty"`
	Roles []role `json:"roles,omitempty"`

	Near         []int64      `json:"near,omitempty"`
	NearAmongAll bool         `json:"nearAmongAll,omitempty"`
	Nearest      *[2]float64  `json:"nearest,omitempty"` // a row and the similarity
	NearCopyOf   *int64       `json:"nearCopyOf,omitempty"`
	LeakOf       *int64       `json:"leakOf,omitempty"`
	Conflict     bool         `json:"conflict,omitempty"`
	Prototype    *int64       `json:"prototype,omitempty"`
	Outlier      *float64     `json:"outlier,omitempty"`
	Doubt        *float64     `json:"doubt,omitempty"`
	Suggested    *int         `json:"suggested,omitempty"` // a label other than its own
	CopyOf       *int64       `json:"copyOf,omitempty"`
	IsNew        bool         `json:"isNew,omitempty"`
	Amounts      [][2]float64 `json:"amounts,omitempty"` // a term and a percentile

	label    *name
	pictured bool
}

// A role is one reason why the page lists a row.
type role struct {
	Name   string `json:"name"`
	Words  string `json:"words,omitempty"`
	Anchor string `json:"anchor"`
}

// A card is a row as the templates show it.
type card struct {
	*row
	// Source is the image. A row's later cards have none, and the script copies it to them.
	Source template.URL
}

// Exists reports whether the card has a row.
func (c card) Exists() bool { return c.row != nil }

// Pictured reports whether the row has an image.
func (c card) Pictured() bool { return c.pictured }

// LabelName returns the row's label, or nil.
func (c card) LabelName() *name { return c.label }

// Doubtful reports whether the row's label looks wrong.
func (c card) Doubtful() bool { return c.Doubt != nil && *c.Doubt > result.WrongLabelDoubt }

// Role returns the name of the row's first role, or "".
func (c card) Role() string {
	if len(c.Roles) == 0 {
		return ""
	}
	return c.Roles[0].Name
}

// row returns the row with that key, which it adds if it is new.
func (p *page) row(key, id, label string, shown audit.Preview) *row {
	if r := p.Script.Rows[key]; r != nil {
		return r
	}
	r := &row{Key: key, ID: p.ids.add(id), Text: shown.Text, pictured: shown.Image != nil}
	r.Blank = p.Wordy && r.Text == "" && !r.pictured && key[0] != 'b'
	if label != "" {
		r.label = p.labels.add(label)
		r.Label = &r.label.index
	}
	if r.pictured {
		r.Image = "data:" + shown.MediaType + ";base64," + base64.StdEncoding.EncodeToString(shown.Image)
	}
	p.Script.Rows[key] = r
	return r
}

func keyOf(number int64) string { return strconv.FormatInt(number, 10) }

func (p *page) card(number int64, id, label string, roles ...role) card {
	return p.row(keyOf(number), id, label, p.audit.Previews[number]).card(roles...)
}

func (p *page) baselineCard(number int64, id, label string, roles ...role) card {
	return p.row("b"+keyOf(number), id, label, p.audit.BaselinePreviews[number]).card(roles...)
}

func (r *row) card(roles ...role) card {
	// Safe as a data URL that is only ever the source of an <img>.
	c := card{r, template.URL(r.Image)}
	r.Image, r.Roles = "", append(r.Roles, roles...)
	return c
}

// addShown must come after all cards.
func (p *page) addShown(s *audit.Shown) {
	if s == nil {
		return
	}
	p.Script.Candidates = s.Candidates
	for _, shown := range s.Rows {
		key := keyOf(shown.Row)
		_, listed := p.Script.Rows[key]
		r := p.row(key, shown.ID, shown.Label, shown.Preview)
		if r.Near, r.NearAmongAll = shown.Near, shown.NearAmongAll; !listed && !shown.ForReview {
			p.extra = append(p.extra, r)
		}
		r.Bare, r.Blank = shown.Bare, r.Blank && !shown.Bare
		for _, a := range shown.Amounts {
			r.Amounts = append(r.Amounts, [2]float64{float64(p.terms.add(s.Concepts[a.Concept]).index), round(float64(a.Percentile), 3)})
		}
		f := shown.Findings
		if f == nil {
			continue
		}
		r.Outlier, r.IsNew = new(precise(float64(f.OutlierScore))), f.IsNew
		if r.NearCopyOf, r.Conflict = f.NearCopyOf, f.LabelConflict; f.Leaked {
			r.LeakOf = f.NearestAcross
		}
		if f.Nearest != nil && f.Similarity != nil {
			r.Nearest = &[2]float64{float64(*f.Nearest), round(float64(*f.Similarity), 3)}
		}
		if f.Prototype >= 0 {
			r.Prototype = &f.Prototype
		}
		if f.CopyOf >= 0 {
			r.CopyOf = &f.CopyOf
		}
		if f.LabelDoubt >= 0 {
			r.Doubt = new(doubtOf(float64(f.LabelDoubt)))
		}
		if f.Suggested != "" && f.Suggested != shown.Label {
			r.Suggested = &p.labels.add(f.Suggested).index
		}
	}
	needed := p.reviewedKeys()
	p.extra = slices.DeleteFunc(p.extra, func(r *row) bool { return needed[r.Key] })
	for _, shown := range s.Rows {
		if shown.ForReview {
			text, _ := json.Marshal(p.Script.Rows[keyOf(shown.Row)]) // rendering reports any fault
			p.reviewBytes += len(text)
		}
	}
}

// shed drops sampled rows until about so many bytes are saved, and reports whether it dropped any.
func (p *page) shed(bytes int) (dropped bool) {
	const least = 100
	for ; bytes > 0 && len(p.extra) > least; p.extra = p.extra[:len(p.extra)-1] {
		last := p.extra[len(p.extra)-1]
		text, _ := json.Marshal(last) // the page was rendered, so this cannot fail
		delete(p.Script.Rows, last.Key)
		bytes, dropped = bytes-len(text), true
	}
	return dropped
}
