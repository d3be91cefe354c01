package compare

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

const (
	fewestPairs = 20
	// A vector has changed if it moved by over a tenth of the usual distance between neighbours.
	changedShare2 = 0.01
	// Rows that keep so many of their neighbours are the same rows, whatever their ids look like.
	tellingOverlap = 0.2
)

// pair compares the vectors of the rows in the baseline's sample with those that have their ids now. If it cannot, it says why.
func (b *Baseline) pair(ctx context.Context, r *task.Runner, in *ingest.Outcome, sameEncoder bool) (_ *result.VectorChanges, why string, err error) {
	stored := &b.audit.Sample
	repeatsIDs := func(w result.Warning) bool { return w.Code == "duplicate_ids" }
	switch {
	case stored.IDs == nil || in.Sample.IDs == nil:
		return nil, "Rows are paired by id, and row numbers are no ids. Give both audits a data.id.", nil
	case slices.ContainsFunc(slices.Concat(in.Warnings, b.audit.Result.Warnings), repeatsIDs):
		return nil, "Rows are paired by id, and some ids repeat.", nil
	}
	found, err := in.Find(ctx, r, stored.IDs)
	var before shard.Rows
	var numbers []int64
	for i, id := range stored.IDs {
		if row, ok := found[id]; ok && id != "" {
			numbers = append(numbers, row)
			before.Append(stored, i, i+1)
		}
	}
	if err != nil || len(numbers) < fewestPairs {
		return nil, fmt.Sprintf("Only %d of the baseline's %d stored rows have an id that this audit has too, and pairing takes %d.", len(numbers), stored.Len(), fewestPairs), err
	}
	positions, err := in.Dataset.PositionsOf(ctx, r, numbers)
	if err != nil {
		return nil, "", err
	}
	now, err := in.Dataset.Gather(ctx, r, positions, true)
	if err != nil {
		return nil, "", err
	}

	centre := in.Dataset.Centre
	if !sameEncoder {
		centre = dataset.Medians(before.Vectors[:min(before.Len(), 256)*before.Dims], before.Dims)
	}
	dataset.Shift(before.Vectors, centre, -1)
	v, err := compareNeighbours(ctx, now, dataset.Vectors(&before))
	if sameEncoder {
		v.ChangedShare = new(changedShare(dataset.Vectors(now), dataset.Vectors(&before), centre))
	}
	if counts(stored) && counts(&in.Sample) && v.NeighbourOverlap < tellingOverlap && !b.sameRows(in, now, &before, sameEncoder) {
		return nil, "The ids only count the rows, and nothing shows that the same id is the same row. Give both audits ids that stay with their rows.", err
	}
	return v, "", err
}

func changedShare(now, before gram.Matrix, centre []float32) float64 {
	changed, spacing := 0, search.Spacing(before, centre)
	for i := range now.Len() {
		var rounding float32
		for d, x := range before.Row(i) {
			rounding += 1e-12 * (x*x + centre[d]*centre[d])
		}
		if gram.Dist2(now.Row(i), before.Row(i)) > changedShare2*spacing+rounding {
			changed++
		}
	}
	return float64(changed) / float64(now.Len())
}

// counts reports whether most ids end in the row's number, or in that plus a constant, as those do that begin afresh each night.
func counts(rows *shard.Rows) bool {
	offsets := map[int64]int{}
	for i, id := range rows.IDs {
		if number, err := strconv.ParseInt(id[len(strings.TrimRight(id, "0123456789")):], 10, 64); err == nil {
			if offsets[number-rows.Numbers[i]]++; 2*offsets[number-rows.Numbers[i]] > rows.Len() {
				return true
			}
		}
	}
	return false
}

// sameRows reports whether ids that count the rows name the same ones, although their neighbours have changed. The labels must
// have stayed with the ids. Under one encoder the vectors must still be there, and under another the table must be as long.
func (b *Baseline) sameRows(in *ingest.Outcome, now, before *shard.Rows, sameEncoder bool) bool {
	stayed, labels := 0, map[string]bool{}
	for i := range now.Len() {
		if labels[now.Label(i)] = true; now.Label(i) == before.Label(i) {
			stayed++
		}
	}
	asLong, labelled := in.Data.Rows == b.audit.Result.Data.Rows, len(labels) > 1
	switch {
	case 100*stayed < 95*now.Len() || !asLong && !labelled:
		return false
	case !sameEncoder:
		return asLong && labelled
	}
	vectors := map[uint64]bool{}
	for i := range in.Sample.Len() {
		vectors[xxh3.Hash(task.Bytes(in.Sample.Vector(i)))] = true
	}
	stored, still := &b.audit.Sample, 0
	for i := range stored.Len() {
		if vectors[xxh3.Hash(task.Bytes(stored.Vector(i)))] {
			still++
		}
	}
	return 100*still >= 99*stored.Len() || labelled && 2*still >= stored.Len()
}
