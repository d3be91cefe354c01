package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/pipeline/result"
)

type prototype struct {
	Card   card
	Number int // from 1
	Rows   int64
	Share  float64
	Bar    float64 // the share, in percent of the largest
	Mix    []group // the commonest labels among its rows
	Words  string  // that set those apart, or else the concepts
}

// Title returns a few words for the prototype's rows.
func (q prototype) Title() string {
	if q.Words != "" || q.Mix == nil {
		return q.Words
	}
	return q.Mix[0].Name.Full
}

type criticism struct {
	result.Criticism
	Card, Nearest card // Nearest may be empty
	Number        int
	Kind, Reason  string
}

// unusual is the percentile of distance from which a criticism is far from every prototype.
const unusual = 90

const ordinary = "An ordinary row. "

// reasonFor says why a row is a criticism. Far from all prototypes the witness is
// near 0 and its sign means little, so the distance comes first.
func reasonFor(c result.Criticism) (kind, reason string) {
	switch {
	case c.DistancePercentile >= unusual:
		share := min(c.DistancePercentile/100, 0.999) // never rounded up to all of them
		return "unusual", "Farther from any prototype than " + percent(share) + " of rows."
	case c.Witness > 0:
		return "under-represented", "The data has more rows like it than the prototypes suggest."
	default:
		return "over-represented", ordinary + "The prototypes give its kind too much weight."
	}
}

type curves struct {
	MMD2    []float64 `json:"mmd2"`
	Random  []float64 `json:"random"`
	Holdout []float64 `json:"holdout,omitempty"`
}

func (p *page) addSummary(s *result.Summary) {
	largest := 0.0
	for _, q := range s.Prototypes {
		largest = max(largest, q.Share)
	}
	p.Gallery = make([]prototype, len(s.Prototypes))
	for i, q := range s.Prototypes {
		why := role{fmt.Sprint("Prototype ", i+1), fmt.Sprintf("A typical row. It stands for %s of the data.", percent(q.Share)), fmt.Sprint("prototype-", i+1)}
		p.Gallery[i] = prototype{Card: p.card(q.Row, q.ID, q.Label, why), Number: i + 1, Rows: q.Rows, Share: q.Share, Words: clip(cmp.Or(strings.Join(q.Words, ", "), strings.Join(q.Concepts[:min(len(q.Concepts), 1)], "")))}
		if largest > 0 {
			p.Gallery[i].Bar = round(100*q.Share/largest, 2)
		}
	}
	for i, c := range s.Criticisms {
		pair := criticism{Criticism: c, Number: i + 1}
		if pair.Kind, pair.Reason = reasonFor(c); p.Wordy && p.audit.Previews[c.Row].Text == "" && p.audit.Previews[c.Row].Image == nil {
			pair.Reason = "Its text is blank. " + strings.TrimPrefix(pair.Reason, ordinary)
		}
		pair.Card = p.card(c.Row, c.ID, c.Label, role{fmt.Sprint("Criticism ", i+1), pair.Reason, fmt.Sprint("criticism-", i+1)})
		if nearest := p.Script.Rows[keyOf(c.NearestPrototype)]; nearest != nil {
			pair.Nearest, pair.Card.Prototype = nearest.card(), &c.NearestPrototype
		}
		p.Pairs = append(p.Pairs, pair)
	}
	slices.SortStableFunc(p.Pairs, func(a, b criticism) int { return cmp.Compare(b.Distance, a.Distance) })

	if len(s.MMD2Curve) == 0 {
		return
	}
	p.Script.Curves = &curves{MMD2: roundAll(s.MMD2Curve), Random: roundAll(s.RandomMMD2Curve)}
	if h := s.Holdout; h != nil && h.Rows > 0 {
		for _, errors := range h.Errors {
			p.Script.Curves.Holdout = append(p.Script.Curves.Holdout, round(float64(errors)/float64(h.Rows), 3))
		}
	}
}

// Gain returns how many times as closely the prototypes match the data as random rows do, or 0 if that is unknown.
func (p *page) Gain() float64 {
	random := p.Summary.RandomMMD2Curve
	if len(random) == 0 || p.Summary.MMD2 <= 0 {
		return 0
	}
	return round(random[len(random)-1]/p.Summary.MMD2, 2)
}

// largest returns the prototypes, those that stand for the most rows first.
func (p *page) largest() []prototype {
	return slices.SortedStableFunc(slices.Values(p.Gallery), func(a, b prototype) int { return cmp.Compare(b.Rows, a.Rows) })
}

// Typical returns a few of the largest prototypes that have a preview, of different labels as far as there are any.
func (p *page) Typical() []card {
	const few = 8
	var first, again []card
	met := map[*name]bool{}
	for _, q := range p.largest() {
		switch c := (card{row: q.Card.row}); {
		case !c.Pictured() && c.Text == "":
		case met[c.label]:
			again = append(again, c)
		default:
			first, met[c.label] = append(first, c), true
		}
	}
	all := slices.Concat(first, again)
	return all[:min(len(all), few)]
}
