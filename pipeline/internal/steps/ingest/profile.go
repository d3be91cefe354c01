package ingest

import (
	"context"
	"errors"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/storage/table"
)

// A profile is what some rows show of the columns beside the vectors. Costs are estimated from it.
type profile struct {
	rows               int64
	text, extra, roles int64 // in all of the rows: see dataset.Size
	labels, segments   tally
}

// A tally counts the values of a text column by their hashes.
type tally struct {
	rows  map[uint64]int64
	bytes int64 // of the distinct values
}

func (t *tally) add(value string) {
	if t.rows == nil {
		t.rows = map[uint64]int64{}
	}
	hash := xxh3.HashString(value)
	if t.rows[hash]++; t.rows[hash] == 1 {
		t.bytes += int64(len(value))
	}
}

// distinct estimates them in a table with so many further rows. It takes twice Chao's least number of unseen values.
func (t *tally) distinct(further int64) dataset.Distinct {
	var times [4]int64
	for _, rows := range t.rows {
		times[min(rows, 3)]++
	}
	seen, unseen := int64(len(t.rows)), min(times[1]*times[1]/(times[2]+1), max(further, 0))
	return dataset.Distinct{Count: min(seen+unseen, dataset.MaxNames), Bytes: t.bytes / max(seen, 1)}
}

func (p *profile) add(batch *table.Batch, rows int, segment dataset.Text) {
	for i := range rows {
		text, extra := sideBytes(batch, i)
		p.rows, p.text, p.extra, p.roles = p.rows+1, p.text+text, p.extra+extra, p.roles+textBytes(i, batch.Texts...)
		if batch.Labels != nil {
			p.labels.add(batch.Labels[i])
		}
		if segment != dataset.NoText {
			p.segments.add(batch.Texts[segment][i])
		}
	}
}

func (p *profile) mean(total int64) int64 { return total / max(p.rows, 1) }

// SameLabel returns the chance that two of the first rows have one label.
func (p *Plan) SameLabel() float64 {
	var pairs int64
	for _, rows := range p.head.labels.rows {
		pairs += rows * (rows - 1)
	}
	return float64(pairs) / float64(max(p.head.rows*(p.head.rows-1), 1))
}

// Survey reads stretches from all over the input, so that [Plan.Size] need not trust its first rows.
// That takes up to a second or two, and changes no result. Faults are left for ingest to find in their order.
func (p *Plan) Survey(ctx context.Context) {
	const stretches, eachRows, eachBytes = 8, 16 << 10, 16 << 20
	splits, enough := p.splits(), errors.New("enough")
	n, seen := min(len(splits), stretches), new(profile)
	for i := range n {
		rows, bytes := seen.rows, seen.text+seen.extra
		_, _ = p.Table.ScanSplit(ctx, splits[i*(len(splits)-1)/max(n-1, 1)], func(batch *table.Batch) error {
			seen.add(batch, len(batch.Rows), p.Segment)
			read := seen.text + seen.extra - bytes + (seen.rows-rows)*4*int64(p.Table.Schema().Dims)
			if share := int64(stretches / n); seen.rows-rows >= share*eachRows || read >= share*eachBytes {
				return enough
			}
			return nil
		})
	}
	if seen.rows > p.head.rows {
		p.surveyed = seen
	}
}
