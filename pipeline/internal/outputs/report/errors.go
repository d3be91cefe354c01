package report

import (
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/pipeline/result"
)

// failures are the model's errors, as the page shows them.
type failures struct {
	*result.Errors
	Slices     []slice
	Rates      []rateTable
	Confusions []confusion
}

type slice struct {
	result.Slice
	Number     int // its position, from 0
	Mix        []group
	Confusions []confusion
	Examples   []fault
}

// A rateTable is the error rates of the labels, the segments or the prototypes.
type rateTable struct {
	Kind string
	Rows []rate
}

type rate struct {
	Name *name
	Link string // of a prototype
	Rows int64
	Rate float64
}

// Bar returns the rate as a percentage.
func (r rate) Bar() float64 { return round(100*r.Rate, 2) }

type confusion struct {
	Label, Predicted *name
	Rows             int64
}

func (p *page) addErrors(e *result.Errors) {
	const most = 50
	f := &failures{Errors: e, Confusions: p.confusions(e.Confusions)}
	for i, s := range e.Slices {
		shown := slice{Slice: s, Number: i, Confusions: p.confusions(s.Confusions)}
		shown.Mix = groups(&p.labels, slices.DeleteFunc(slices.Clone(s.Labels), func(c result.LabelCount) bool { return c.Share < 0.05 }), 3)
		why := role{fmt.Sprint("Slice ", i), fmt.Sprintf("A typical error among rows that the model gets wrong %s of the time.", whole(s.Rate)), fmt.Sprint("slice-", i)}
		for _, example := range s.Examples {
			each := fault{Card: p.card(example.Row, example.ID, example.Label, why)}
			if example.Predicted != "" {
				each.Suggested = p.labels.add(example.Predicted)
			}
			shown.Examples = append(shown.Examples, each)
		}
		f.Slices = append(f.Slices, shown)
	}
	tables := []rateTable{{Kind: "label"}, {Kind: "segment"}, {Kind: "prototype"}}
	for _, r := range e.Labels[:min(len(e.Labels), most)] {
		tables[0].Rows = append(tables[0].Rows, rate{Name: p.labels.add(r.Label), Rows: r.Rows, Rate: r.Rate})
	}
	for _, r := range e.Segments[:min(len(e.Segments), most)] {
		tables[1].Rows = append(tables[1].Rows, rate{Name: p.terms.add(orNone(r.Segment)), Rows: r.Rows, Rate: r.Rate})
	}
	for _, r := range e.Prototypes[:min(len(e.Prototypes), most)] {
		if i := slices.IndexFunc(p.Gallery, func(q prototype) bool { return q.Card.Key == keyOf(r.Row) }); i >= 0 {
			title := fmt.Sprintf("#%d %s", i+1, p.Gallery[i].Title())
			tables[2].Rows = append(tables[2].Rows, rate{p.terms.add(title), "#?row=" + keyOf(r.Row), r.Rows, r.Rate})
		}
	}
	f.Rates = slices.DeleteFunc(tables, func(t rateTable) bool { return len(t.Rows) < 2 })
	p.Failures = f
}

func (p *page) confusions(list []result.Confusion) (all []confusion) {
	for _, c := range list {
		all = append(all, confusion{p.labels.add(c.Label), p.labels.add(c.Predicted), c.Rows})
	}
	return all
}

// whole writes a share as a percentage without decimals, unless it is small.
func whole(share float64) string {
	if share < 0.095 {
		return percent(share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

func (p *page) whereItFails() answer {
	a, e := answer{Question: "Where does the model fail?", Link: "#errors"}, p.Errors
	if e == nil {
		a.Tone, a.Words = "quiet", "Not looked for: that takes predictions or a loss."
		return a
	}
	overall := "It is wrong on " + whole(e.Rate) + " of the rows"
	if e.Source == "loss" {
		overall = whole(e.Rate) + " of the rows have a high loss"
	}
	switch {
	case len(e.Slices) > 0:
		s := e.Slices[0]
		a.Tone, a.Words = "warn", fmt.Sprintf("%s, and %s of one kind: %s.", overall, whole(s.Rate), clipTo(s.Name(), 2*answerWidth))
	case e.CannotTell != "":
		a.Tone, a.Words = "quiet", overall+". They are too few to say where."
	default:
		a.Words = overall + ", and no kind of row stands out."
	}
	return a
}
