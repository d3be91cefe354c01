package findings

import (
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/result"
)

// listedNames is how many labels, or segments, the result lists.
const listedNames = 2000

// listLabels lists the largest, each with its share of all that were counted.
func listLabels(c dataset.Counts, most int) (list []result.LabelCount) {
	var total int64
	for _, rows := range c.Rows {
		total += rows
	}
	for _, label := range c.Largest(most) {
		list = append(list, result.LabelCount{Label: label, Rows: c.Rows[label], Share: float64(c.Rows[label]) / float64(total)})
	}
	return list
}

func describeCensus(f *result.Findings, c dataset.Census, rows int64, isQuantity bool) (warnings []result.Warning) {
	f.DistinctLabels, f.DistinctSegments = len(c.Labels.Rows), len(c.Segments.Rows)
	f.Labels = listLabels(c.Labels, listedNames)
	for _, segment := range c.Segments.Largest(listedNames) {
		n := c.Segments.Rows[segment]
		f.Segments = append(f.Segments, result.SegmentCount{Segment: segment, Rows: n, Share: float64(n) / float64(rows)})
	}
	if c.Labels.TooMany && !isQuantity {
		warnings = append(warnings, result.Warningf("too_many_labels",
			"There are more than %d distinct labels, so they were neither counted nor checked. Is data.label the right column?", dataset.MaxNames))
	}
	if c.Segments.TooMany {
		warnings = append(warnings, result.Warningf("too_many_segments",
			"There are more than %d distinct segments, so they were not counted. Choose a coarser column for data.segment.", dataset.MaxNames))
	}
	if pair := lookalikes(c.Labels); pair != "" && !isQuantity {
		warnings = append(warnings, result.Warningf("similar_labels", "Some labels differ only in how they were typed, and were counted apart: %s.", pair))
	}
	if pair := lookalikes(c.Segments); pair != "" {
		warnings = append(warnings, result.Warningf("similar_segments", "Some segments differ only in how they were typed, and were counted apart: %s.", pair))
	}
	return warnings
}
