package stage

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/zeebo/xxh3"
	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/pipeline/internal/bank"
)

// A narrowTable is what the tests work on: the concept amounts and the class
// scores of a sample of rows.
//
// It arrives by rows but is read by columns, and with many classes it fits in no
// process. So it is stored in tiles: a chunk of the rows by a group of the columns.
type narrowTable struct {
	Key                     string
	Rows, Concepts, Classes int // the classes that are stored
	Chunks, ChunkRows       int
}

const (
	chunkBytes    = 8 << 20 // of all columns together
	groupClasses  = 32      // class k is in group k/groupClasses
	conceptsGroup = -1
)

// A narrowTile has a chunk of each column in a group. A class that no test needs has none.
type narrowTile [][]float64

func (t narrowTable) tile(chunk, group int) ref[narrowTile] {
	return ref[narrowTile](fmt.Sprintf("%s.tiles/%d.%d", t.Key, chunk, group))
}

// memory is what a worker holds for the tests: the concepts as read and as
// standardised, and for each thread its float32 copies and sampling weights.
func (t narrowTable) memory(threads int) int64 {
	return int64(t.Rows) * int64(16*t.Concepts+threads*(8*t.Concepts+96))
}

func (t narrowTable) readConcepts(ctx context.Context, b *bench) ([][]float64, error) {
	columns := make([][]float64, t.Concepts)
	for chunk := range t.Chunks {
		tile, err := t.tile(chunk, conceptsGroup).get(ctx, b.scratch)
		if err != nil {
			return nil, err
		}
		for j := range columns {
			columns[j] = append(slices.Grow(columns[j], t.Rows-len(columns[j])), tile[j]...)
		}
	}
	return columns, nil
}

// scoresAtOnce is the most classes whose scores a task holds.
func (t narrowTable) scoresAtOnce() int { return max(1, chunkBytes/(8*max(t.Rows, 1))) }

// readScores returns the scores of distinct, ascending classes, reading each tile once.
func (t narrowTable) readScores(ctx context.Context, b *bench, classes []int) (map[int][]float64, error) {
	scores := make(map[int][]float64, len(classes))
	for chunk := range t.Chunks {
		var tile narrowTile
		for i, k := range classes {
			if group := k / groupClasses; i == 0 || group != classes[i-1]/groupClasses {
				var err error
				if tile, err = t.tile(chunk, group).cached(ctx, b, int64(8*t.ChunkRows*min(groupClasses, t.Classes))); err != nil {
					return nil, err
				}
			}
			scores[k] = append(slices.Grow(scores[k], t.Rows-len(scores[k])), tile[k%groupClasses]...)
		}
	}
	return scores, nil
}

// An explainedRow gets local tests of its predicted class.
type explainedRow struct {
	audit.Explained
	id    string
	class int
	place int // in the sample
}

// predict finds the class with the highest score for each of the rows.
func (r *Runner) predict(ctx context.Context, p *ImportancePlan, rows []int64) ([]explainedRow, error) {
	byRow := make(map[int64]explainedRow, len(rows))
	all := p.classes.All()
	for batch, err := range r.Table.Fetch(ctx, slices.Sorted(slices.Values(rows))) {
		if err != nil {
			return nil, err
		}
		for i, row := range batch.Rows {
			columns := make([][]float64, len(all))
			p.classes.Measure(columns, all, p.softmax(), batch, i, i+1, 1)
			scores := slices.Concat(columns...)
			e := explainedRow{id: bank.ID(batch, i), class: floats.MaxIdx(scores)}
			e.Row, e.Score = row, scores[e.class]
			if batch.Labels != nil {
				e.Label = batch.Labels[i]
			}
			byRow[row] = e
		}
	}
	explained := make([]explainedRow, len(rows))
	for i, row := range rows {
		explained[i] = byRow[row]
	}
	return explained, nil
}

// A narrowSample is a stored narrow table, and where the explained rows are in it.
type narrowSample struct {
	Stored narrowTable
	Places map[int64]int
}

// sampleNarrow stores the narrow table, and sets the place of each explained row.
func (r *Runner) sampleNarrow(ctx context.Context, p *ImportancePlan, in *Ingested, explained []explainedRow) (narrowTable, error) {
	classes, places := slices.Clone(p.audited), map[int64]int{}
	for _, e := range explained {
		classes, places[e.Row] = append(classes, e.class), 0
	}
	classes = slices.Compact(slices.Sorted(slices.Values(classes)))
	key := refTo[narrowSample]("narrow", []any{
		r.Table.Identity(), in.layout.key, p.concepts.Identity, p.classes.Identity, p.Score, classes, places, p.SampleRows, r.Spec.Seed,
	})
	sample, err := key.memo(ctx, r.Scratch, func() (narrowSample, error) {
		w := narrowWriter{Runner: r, plan: p, classes: classes, narrowSample: narrowSample{
			narrowTable{Key: string(key), Concepts: len(p.concepts.Names), Classes: len(classes)}, places,
		}}
		err := w.write(ctx, in)
		return w.narrowSample, err
	})
	for i, e := range explained {
		explained[i].place = sample.Places[e.Row]
	}
	return sample.Stored, err
}

type narrowWriter struct {
	*Runner
	narrowSample
	plan             *ImportancePlan
	classes          []int // those needed, ascending
	concepts, scores [][]float64
}

func (w *narrowWriter) write(ctx context.Context, in *Ingested) error {
	p := w.plan
	count := int64(p.SampleRows)
	if in.Data.Rows <= count {
		count = in.InputRows // so that skipped rows take no good row's place
	}
	rows := slices.AppendSeq(smallestHashes(in.InputRows, int(count), w.Spec.Seed, "importance"), maps.Keys(w.Places))
	slices.Sort(rows)
	rows = slices.Compact(rows)
	w.expect(int64(len(rows)), 0)
	w.concepts, w.scores = make([][]float64, w.Stored.Concepts), make([][]float64, len(w.classes))
	chunkRows := min(len(rows), max(1, chunkBytes/(8*(len(w.concepts)+len(w.scores)))))
	w.Stored.ChunkRows = chunkRows
	for batch, err := range w.Table.Fetch(ctx, rows) {
		if err != nil {
			return err
		}
		for lo := 0; lo < len(batch.Rows); {
			hi := min(len(batch.Rows), lo+chunkRows-len(w.concepts[0]))
			p.concepts.Measure(w.concepts, p.concepts.All(), false, batch, lo, hi, w.Threads)
			p.classes.Measure(w.scores, w.classes, p.softmax(), batch, lo, hi, w.Threads)
			for _, row := range batch.Rows[lo:hi] {
				if _, ok := w.Places[row]; ok {
					w.Places[row] = w.Stored.Rows
				}
				w.Stored.Rows++
			}
			if lo = hi; len(w.concepts[0]) == chunkRows {
				if err := w.flush(ctx); err != nil {
					return err
				}
			}
		}
		w.advance(int64(len(batch.Rows)))
	}
	if w.Stored.Rows == 0 {
		return refuse("importance.sample_rows", "all %d sampled rows are bad; raise it", len(rows))
	}
	return w.flush(ctx)
}

// smallestHashes samples count of the numbers below n. Rows added to a table
// change few of its picks, so that nightly audits compare like with like.
func smallestHashes(n int64, count int, seed int64, purpose string) []int64 {
	type hashed struct {
		hash uint64
		row  int64
	}
	var kept []hashed
	bar, salt := uint64(math.MaxUint64), xxh3.HashStringSeed(purpose, uint64(seed))
	prune := func() {
		slices.SortFunc(kept, func(a, b hashed) int { return cmp.Compare(a.hash, b.hash) })
		if len(kept) > count {
			kept, bar = kept[:count], kept[count].hash
		}
	}
	var number [8]byte
	for row := range n {
		binary.LittleEndian.PutUint64(number[:], uint64(row))
		if hash := xxh3.HashSeed(number[:], salt); hash <= bar {
			if kept = append(kept, hashed{hash, row}); len(kept) > 2*count {
				prune()
			}
		}
	}
	prune()
	rows := make([]int64, len(kept))
	for i, k := range kept {
		rows[i] = k.row
	}
	return rows
}

// flush stores the chunk in hand.
func (w *narrowWriter) flush(ctx context.Context) error {
	if len(w.concepts[0]) == 0 {
		return nil
	}
	tiles := map[int]narrowTile{conceptsGroup: w.concepts}
	for c, k := range w.classes {
		if tiles[k/groupClasses] == nil {
			tiles[k/groupClasses] = make(narrowTile, groupClasses)
		}
		tiles[k/groupClasses][k%groupClasses] = w.scores[c]
	}
	for group, tile := range tiles {
		if err := w.Stored.tile(w.Stored.Chunks, group).put(ctx, w.Scratch, tile); err != nil {
			return err
		}
	}
	w.Stored.Chunks++
	for _, columns := range [][][]float64{w.concepts, w.scores} {
		for c := range columns {
			columns[c] = columns[c][:0]
		}
	}
	return nil
}
