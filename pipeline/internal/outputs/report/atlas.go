package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/storage/shard"
)

const mapRows = 1500

// An atlas is the map's points: the sample, the prototypes, then the criticisms.
type atlas struct {
	X          []int   `json:"x"` // from 0 to 1,000
	Y          []int   `json:"y"`
	Row        []int64 `json:"row"`   // which the page need not have
	Label      []int   `json:"label"` // or -1
	Sampled    int     `json:"sampled"`
	Prototypes int     `json:"prototypes"`
}

func (p *page) addAtlas() {
	a := p.audit
	sampled := min(a.Sample.Len(), mapRows)
	if sampled < 2 || a.Sample.Dims == 0 {
		return
	}
	m := &atlas{Sampled: sampled, Prototypes: a.Prototypes.Len()}
	var vectors [][]float32
	add := func(rows *shard.Rows, n int) {
		for i := range n {
			label := -1
			if rows.Label(i) != "" {
				label = p.labels.add(rows.Label(i)).index
			}
			vectors, m.Row, m.Label = append(vectors, rows.Vector(i)), append(m.Row, rows.Numbers[i]), append(m.Label, label)
			if a.Shown == nil { // a stored audit may hold no more of a sampled row
				p.row(keyOf(rows.Numbers[i]), rows.ID(i), rows.Label(i), audit.Preview{}).Blank = false
			}
		}
	}
	add(&a.Sample, sampled)
	add(&a.Prototypes, a.Prototypes.Len())
	add(&a.Criticisms, a.Criticisms.Len())
	for _, at := range layout(vectors, sampled) {
		m.X, m.Y = append(m.X, int(1000*at.x)), append(m.Y, int(1000*at.y))
	}
	p.Script.Map = m
}

// Faint returns the number of points on the map whose rows the page has no room for.
func (p *page) Faint() int {
	return len(slices.DeleteFunc(slices.Clone(p.Script.Map.Row), func(row int64) bool { return p.Script.Rows[keyOf(row)] != nil }))
}

// hues is the number of colours in the style sheet. Only the first [audit.Hues] last from night to night.
const hues = 24

// addSpareHues gives the others to the map's commonest labels that have none.
func (p *page) addSpareHues() {
	points := map[int]int{}
	for _, label := range cmp.Or(p.Script.Map, new(atlas)).Label {
		if label >= 0 && p.Script.Hues[label] == "" {
			points[label]++
		}
	}
	waiting := slices.SortedFunc(maps.Keys(points), func(a, b int) int { return cmp.Or(points[b]-points[a], a-b) })
	for i, label := range waiting[:min(len(waiting), hues-audit.Hues)] {
		n := p.labels.list[label]
		n.Hue = "hue" + strconv.Itoa(audit.Hues+i)
		p.Script.Hues[label] = n.Hue
	}
}
