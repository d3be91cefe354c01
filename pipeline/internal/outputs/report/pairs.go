package report

import (
	"math"
	"strconv"

	"github.com/embaudit/embaudit/pipeline/result"
)

// pairs is what the page says of rows that are alike.
type pairs struct {
	Conflicts    []pair
	ConflictSets int
	// NearCopies is the number of rows that nearly repeat an earlier one, and are no copies.
	NearCopies int
	Levels     []level
	Leaks      []leak // for each split but the largest
	Leaked     int
}

type pair struct {
	Row, Other card
	Similarity string
}

// A level is a cosine that the user could choose for near copies.
type level struct {
	result.Similarity
	Examples []pair
}

type leak struct {
	result.Split
	Name     *name
	From     []group
	Examples []pair
}

func (p *page) pairsOf(list []result.Pair) (shown []pair) {
	for _, each := range list {
		shown = append(shown, pair{p.card(each.Row, each.ID, each.Label), p.card(each.OtherRow, each.OtherID, each.OtherLabel), strconv.FormatFloat(each.Similarity, 'f', 3, 64)})
	}
	return shown
}

// addPairs adds nothing for an audit that searched for no neighbours.
func (p *page) addPairs(f *result.Findings) {
	if f.NearCopyShare == nil {
		return
	}
	all := &pairs{Conflicts: p.pairsOf(f.Conflicts), ConflictSets: int(f.ConflictSets), NearCopies: int(math.Round((*f.NearCopyShare - f.CopyShare) * float64(p.Data.Rows)))}
	for i := 1; i < len(f.Splits); i++ {
		l := leak{Split: f.Splits[i], Name: p.terms.add(f.Splits[i].Split)}
		for _, from := range f.Leaks {
			if from.Split == l.Split.Split && from.Rows > 0 {
				l.From = append(l.From, group{Name: p.terms.add(from.From), Rows: from.Rows, Share: from.Share})
				l.Examples = append(l.Examples, p.pairsOf(from.Pairs)...)
			}
		}
		all.Leaks, all.Leaked = append(all.Leaks, l), all.Leaked+int(l.LeakedRows)
	}
	for _, s := range f.Similarities {
		all.Levels = append(all.Levels, level{s, p.pairsOf(s.Pairs)})
	}
	p.Alike = all
}
