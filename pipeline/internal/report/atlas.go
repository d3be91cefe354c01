package report

import (
	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/storage/shard"
)

const mapRows = 1500

// An atlas is the map's points: the sample, the prototypes, then the criticisms.
type atlas struct {
	X          []int    `json:"x"` // from 0 to 1,000
	Y          []int    `json:"y"`
	Label      []int    `json:"label"` // an index of Labels, or -1
	Labels     []string `json:"labels"`
	IDs        []string `json:"ids"` // of the sample
	Prototypes int      `json:"prototypes"`
	Nearest    []int    `json:"nearest"` // each criticism's prototype, or -1
}

func newAtlas(a *audit.Audit, labels palette, pairs []criticism) *atlas {
	sample := min(a.Sample.Len(), mapRows)
	if sample < 2 || a.Sample.Dims == 0 {
		return nil
	}
	m := &atlas{Labels: []string{}, Nearest: []int{}, Prototypes: a.Prototypes.Len()}
	var vectors [][]float32
	add := func(rows *shard.Rows, n int) {
		for i := range n {
			vectors = append(vectors, rows.Vector(i))
			m.Label = append(m.Label, labels.number(rows.Label(i)))
		}
	}
	add(&a.Sample, sample)
	add(&a.Prototypes, a.Prototypes.Len())
	add(&a.Criticisms, a.Criticisms.Len())

	for _, p := range layout(vectors, sample) {
		m.X, m.Y = append(m.X, int(1000*p.x)), append(m.Y, int(1000*p.y))
	}
	for i := range sample {
		m.IDs = append(m.IDs, clip(a.Sample.ID(i)))
	}
	for _, name := range labels.names {
		m.Labels = append(m.Labels, clip(name))
	}
	for _, c := range pairs {
		nearest := -1
		if c.Nearest != nil {
			nearest = c.Nearest.Number - 1
		}
		m.Nearest = append(m.Nearest, nearest)
	}
	return m
}

// Coloured returns the labels that have a colour of their own.
func (m *atlas) Coloured() []string { return m.Labels[:min(hues, len(m.Labels))] }
