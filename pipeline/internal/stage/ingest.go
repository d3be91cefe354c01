package stage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/shard"
	"github.com/embaudit/embaudit/storage/table"
)

// TableOptions says how the audit reads its data.
func TableOptions(s *spec.Spec) table.Options {
	im := s.Importance
	columns := slices.Concat(im.Concepts.Columns, im.Classes.Columns)
	cosines := im.Concepts.Path != "" || im.Classes.Path != ""
	return table.Options{
		Vector: s.Data.Vector, Metadata: s.Data.Metadata,
		ID: s.Data.ID, Label: s.Data.Label, Preview: s.Data.Preview,
		Columns:     slices.Compact(slices.Sorted(slices.Values(columns))),
		NoVector:    s.Summary.Skip && im.Enabled() && !cosines && s.Data.Vector == "",
		NonZero:     s.Data.Normalize || cosines,
		SkipBadRows: s.Data.OnBadRow == "skip",
	}
}

// Ingested is the input as shards, with what the pass over it found.
type Ingested struct {
	Data      result.Data
	InputRows int64            // the skipped ones too
	Explained map[string]int64 // the first row with each id of importance.explain that was found
	Sample    shard.Rows       // see audit.Audit
	Warnings  []result.Warning

	layout *layout
}

// A bookmark is how far a pass over the input has come. It is saved between shards.
type bookmark struct {
	Manifest  shard.Manifest
	File      table.Position // of the file with the next row
	Next      int64          // the number of the next row
	Skipped   []int64        // the first few
	Explained map[string]int64
	Sample    distinctSample
	Done      bool
}

// An ingestion is a pass over the input.
type ingestion struct {
	*Runner
	bookmark
	key      ref[bookmark]
	wanted   map[string]bool
	filling  *shard.Rows
	spare    chan *shard.Rows
	writing  errgroup.Group
	written  []*shard.Entry
	saveFrom time.Time
}

const (
	centreRows   = 256
	shardWriters = 2
	skippedShown = 5
)

// Ingest streams the input into shards, or takes up where an earlier run stopped.
func (r *Runner) Ingest(ctx context.Context) (*Ingested, error) {
	r.Begin("ingest")
	s, dims := r.Spec, r.Table.Schema().Dims
	options := TableOptions(s)
	options.Metadata = "" // the table's identity covers it, wherever it lies
	key := refTo[bookmark]("ingest", []any{
		r.Table.Identity(), options, s.Data.Normalize, s.Data.ShardRows, s.Summary.Skip, s.Importance.Explain,
	})
	mark, found, err := key.find(ctx, r.Scratch)
	if err != nil {
		return nil, err
	}
	if !found {
		mark.Manifest.ShardRows = cmp.Or(int(s.Data.ShardRows), ShardRows(dims))
	}
	in := &ingestion{Runner: r, bookmark: mark, key: key}
	r.expect(max(0, r.Table.Schema().Rows), in.Next)
	if !in.Done {
		if err := in.run(ctx); err != nil {
			return nil, err
		}
	}

	out := &Ingested{
		Data:      result.Data{Rows: in.Manifest.Rows, Dims: dims, SkippedRows: in.Next - in.Manifest.Rows, Normalized: s.Data.Normalize, Model: s.Data.Model},
		InputRows: in.Next, Explained: in.Explained, Sample: in.Sample.rows(),
	}
	if out.Data.Rows == 0 {
		return nil, refuse("data.path", "all %d rows are bad; run with data.on_bad_row: fail to see why", in.Next)
	}
	if out.Data.SkippedRows > 0 {
		out.Warnings = append(out.Warnings, result.Warningf("skipped_rows",
			"Bad rows were skipped: %d of %d, beginning with the rows %v. The others keep their numbers.", out.Data.SkippedRows, in.Next, in.Skipped))
	}
	if out.layout, err = saveLayout(ctx, r.Scratch, &in.Manifest); err != nil {
		return nil, err
	}
	duplicates, err := r.findDuplicateIDs(ctx, out.layout)
	out.Warnings = append(out.Warnings, duplicates...)
	return out, err
}

func (in *ingestion) run(ctx context.Context) error {
	in.wanted = map[string]bool{}
	for _, id := range in.Spec.Importance.Explain {
		in.wanted[id] = true
	}
	if in.Explained == nil {
		in.Explained = map[string]int64{}
	}
	in.filling, in.spare = new(shard.Rows), make(chan *shard.Rows, shardWriters)
	for range shardWriters {
		in.spare <- new(shard.Rows)
	}
	in.saveFrom = time.Now().Add(time.Second)

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if err := in.scan(ctx, fail); err != nil {
		fail(err)
		_ = in.writing.Wait() // the first failure is the context's cause
		return context.Cause(ctx)
	}
	in.Done = true
	return in.save(ctx)
}

func (in *ingestion) scan(ctx context.Context, fail func(error)) error {
	if in.Manifest.Centre == nil && !in.Spec.Summary.Skip {
		if err := in.findCentre(ctx); err != nil {
			return err
		}
	}
	for batch, err := range in.Table.Scan(ctx, in.File) {
		if err != nil {
			return err
		}
		in.File = batch.Start
		i, _ := slices.BinarySearch(batch.Rows, in.Next) // past what an earlier run read of this file
		for i < len(batch.Rows) {
			j := min(len(batch.Rows), i+in.Manifest.ShardRows-in.filling.Len())
			in.pass(batch, batch.Rows[j-1]+1)
			in.take(batch, i, j)
			if i = j; in.filling.Len() < in.Manifest.ShardRows {
				continue
			}
			in.flush(ctx, fail)
			if time.Now().After(in.saveFrom) {
				if err := in.save(ctx); err != nil {
					return err
				}
			}
		}
		if n := len(batch.Skipped); n > 0 {
			in.pass(batch, batch.Skipped[n-1].Row+1)
		}
	}
	if in.filling.Len() > 0 {
		in.flush(ctx, fail)
	}
	return nil
}

// findCentre takes the median of the first rows, which an outlier among them
// cannot drag away. Without a centre, float32 dot products lose the distances.
func (in *ingestion) findCentre(ctx context.Context) error {
	dims := in.Table.Schema().Dims
	var first []float32
	for batch, err := range in.Table.Scan(ctx, table.Position{}) {
		if err != nil {
			return err
		}
		first = appendVectors(first, batch, stretch{0, min(len(batch.Rows), centreRows-len(first)/dims)}, dims, in.Spec.Data.Normalize, nil)
		if len(first) == centreRows*dims {
			break
		}
	}
	in.Manifest.Dims, in.Manifest.Centre = dims, make([]float32, dims)
	column := make([]float32, len(first)/dims)
	for j := 0; j < dims && len(column) > 0; j++ {
		for i := range column {
			column[i] = first[i*dims+j]
		}
		slices.Sort(column)
		in.Manifest.Centre[j] = column[len(column)/2]
	}
	return nil
}

// pass moves on to the given row number, and notes the bad rows on the way.
func (in *ingestion) pass(batch *table.Batch, next int64) {
	for _, bad := range batch.Skipped {
		if len(in.Skipped) < skippedShown && in.Next <= bad.Row && bad.Row < next {
			in.Skipped = append(in.Skipped, bad.Row)
			in.Log.Warn("skipping a bad row", "cause", bad.Error())
		}
	}
	in.advance(max(0, next-in.Next))
	in.Next = max(in.Next, next)
}

// take adds rows i to j-1 of the batch to the shard being filled.
func (in *ingestion) take(batch *table.Batch, i, j int) {
	rows, dims, normalize := in.filling, in.Table.Schema().Dims, in.Spec.Data.Normalize
	text := &shard.Rows{Numbers: batch.Rows, IDs: batch.IDs, Labels: batch.Labels}
	rows.Append(text, i, j)
	for k := i; k < j && len(in.wanted) > 0; k++ {
		if id := text.ID(k); in.wanted[id] {
			if _, seen := in.Explained[id]; !seen {
				in.Explained[id] = batch.Rows[k]
			}
		}
	}
	if dims > 0 {
		in.Sample.offerBatch(batch, stretch{i, j}, dims, normalize)
	}
	if in.Manifest.Dims > 0 {
		if rows.Vectors == nil {
			rows.Vectors = make([]float32, 0, dims*min(in.Manifest.ShardRows, ShardRows(dims)))
		}
		rows.Vectors, rows.Dims = appendVectors(rows.Vectors, batch, stretch{i, j}, dims, normalize, in.Manifest.Centre), dims
	}
}

// flush starts to write the filled shard, once a writer is free.
func (in *ingestion) flush(ctx context.Context, fail func(error)) {
	rows, entry := in.filling, new(shard.Entry)
	key := shardKey(string(in.key), len(in.Manifest.Shards)+len(in.written))
	in.written = append(in.written, entry)
	in.Manifest.Rows += int64(rows.Len())
	in.filling = <-in.spare
	in.writing.Go(func() (err error) {
		if *entry, err = shard.Write(ctx, in.Scratch, key, rows); err != nil {
			fail(err)
		}
		rows.Reset()
		in.spare <- rows
		return err
	})
}

func shardKey(of string, index int) string { return fmt.Sprintf("%s.shards/%06d.arrow", of, index) }

// save stores the checkpoint, and spaces the next so that they cost a few percent.
func (in *ingestion) save(ctx context.Context) error {
	began := time.Now()
	if err := in.writing.Wait(); err != nil {
		return err
	}
	for _, entry := range in.written {
		in.Manifest.Shards = append(in.Manifest.Shards, *entry)
	}
	in.written = nil
	err := in.key.put(ctx, in.Scratch, in.bookmark)
	in.saveFrom = time.Now().Add(max(time.Second, 30*time.Since(began)))
	return err
}
