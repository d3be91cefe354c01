package ingest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
	"github.com/embaudit/embaudit/storage/table"
)

var splitTask = task.Define("ingest", ingestSplit)

// A source is what the tasks on one input share.
type source struct {
	Table  *table.Table
	Recipe recipe
	InS3   bool
}

// A reading names one split to a task. Only what decides the output counts towards its key.
type reading struct {
	Input  string // a digest of the files, and of how they are read
	Split  table.Split
	Source task.Ref[source] `json:"-"` // which has the files' locations
	Index  int              `json:"-"`
	Name   string           `json:"-"`
	// ForOthers is set when the producer reads for workers, and so has no use for the shards.
	ForOthers bool `json:"-"`
}

func (r reading) String() string      { return fmt.Sprintf("of %s split %d", r.Name, r.Index) }
func (r reading) Home() executor.Home { return executor.Home(fmt.Sprint(r.Name, "/", r.Index)) }

// A stop is a fault of the input that ended a task.
type stop struct {
	Index int
	Error *table.Error // nil if the split was cut in the wrong place
}

var (
	stopped = task.DefineFault[stop]("bad_input", executor.BlameTask)
	// unreachable says that a worker cannot read an input which the producer could open.
	unreachable = task.DefineFault[bool]("unreachable_input", executor.BlameWorkerInCall)
)

// scan passes the split's batches to use, and types the errors that a retry would not mend.
func (r reading) scan(ctx context.Context, env *task.Env, src source, use func(*table.Batch) error) (table.Offset, error) {
	var useErr error
	end, err := src.Table.ScanSplit(ctx, r.Split, func(batch *table.Batch) error {
		useErr = use(batch)
		return useErr
	})
	bad, isBad := errors.AsType[*table.Error](err)
	// When input and scratch are on one server, most errors are an outage, which a retry outlasts.
	outage := src.InS3 && storage.IsS3(env.Scratch.Location("")) &&
		!errors.Is(err, storage.ErrConfig) && !errors.Is(err, storage.ErrChanged) && !errors.Is(err, fs.ErrNotExist)
	switch {
	case err == nil || useErr != nil || ctx.Err() != nil:
	case isBad || errors.Is(err, table.ErrCut):
		err = stopped.New(stop{r.Index, bad}, "the input has a fault, which the producer will locate")
	case !outage:
		err = errors.Join(unreachable.New(true, "%v", err), err)
	}
	return end, err
}

type ingesting struct {
	Reading    reading
	SampleRows int // the most that it keeps for the drift sample
	// These are as in Plan.
	InPlace           string
	Streamed, Rounded bool `json:"-"`
}

func (in ingesting) String() string      { return in.Reading.String() }
func (in ingesting) Home() executor.Home { return in.Reading.Home() }
func (in ingesting) Units() int64        { return in.Reading.Split.Rows }

type ingested struct {
	Shards  []dataset.Shard
	End     table.Offset
	Skipped []*table.Error // the first few
	Sample  share
}

const skippedShown = 5

// A splitWriter fills one shard while the one before it is being stored.
type splitWriter struct {
	ingested
	recipe
	ingesting
	env  *task.Env
	dims int

	rows      *shard.Rows
	extras    dataset.Extras
	sideBytes int64
	taken     int64
	sampler   *sampler
	storing   errgroup.Group
}

func ingestSplit(ctx context.Context, env *task.Env, in ingesting) (ingested, error) {
	src, err := in.Reading.Source.Cached(ctx, env, 0)
	if err != nil {
		return ingested{}, err
	}
	w := &splitWriter{
		recipe: src.Recipe, ingesting: in, env: env, dims: src.Table.Schema().Dims,
		sampler: newSampler(in.SampleRows),
	}
	end, err := in.Reading.scan(ctx, env, src, func(batch *table.Batch) error { return w.add(ctx, batch) })
	if err == nil {
		executor.Yield(ctx)
		err = w.flush(ctx)
	}
	var sample share
	if err == nil {
		sample, err = w.sampler.store(ctx, env)
	}
	if stored := w.storing.Wait(); err == nil {
		err = stored
	}
	w.End, w.Sample = end, sample
	return w.ingested, err
}

func (w *splitWriter) add(ctx context.Context, batch *table.Batch) error {
	w.Skipped = append(w.Skipped, batch.Skipped[:min(len(batch.Skipped), skippedShown-len(w.Skipped))]...)
	if w.SampleRows > 0 {
		w.sampler.offer(batch, w.dims, w.Normalize)
	}
	for from := 0; from < len(batch.Rows); {
		if w.rows == nil {
			w.rows = w.emptyShard()
		}
		to, full := from, false
		for ; to < len(batch.Rows) && !full; to++ {
			text, extra := sideBytes(batch, to)
			w.sideBytes += text + extra
			full = w.rows.Len()+to+1-from == w.ShardRows || w.sideBytes >= dataset.SideBytes
		}
		w.take(batch, dataset.Stretch{From: from, To: to})
		if from = to; !full {
			break
		}
		if err := w.flush(ctx); err != nil {
			return err
		}
	}
	task.Tell(ctx, int64(len(batch.Rows)+len(batch.Skipped)))
	return nil
}

// sideBytes returns the memory of a row's id and label, and of its other columns.
func sideBytes(batch *table.Batch, i int) (text, extra int64) {
	return textBytes(i, batch.IDs, batch.Labels), int64(8*len(batch.Columns)) + textBytes(i, batch.Texts...) + textBytes(i, batch.Categories...)
}

func textBytes(row int, columns ...[]string) (bytes int64) {
	for _, column := range columns {
		if len(column) > 0 {
			bytes += int64(16 + len(column[row]))
		}
	}
	return bytes
}

// emptyShard has room for the rows that are expected, and little more, since the cache may hold it.
func (w *splitWriter) emptyShard() *shard.Rows {
	rows, expected := w.env.Cache.Spare(), min(w.ShardRows, dataset.ShardRows(w.dims))
	if left := w.Reading.Split.Rows - w.taken; w.Reading.Split.Placed && left > 0 {
		expected = int(min(int64(expected), left))
	}
	if cap(rows.Vectors) < expected*w.dims {
		rows = &shard.Rows{Numbers: make([]int64, 0, expected), Vectors: make([]float32, 0, expected*w.dims)}
	}
	return rows
}

// take adds some rows of the batch to the shard being filled.
func (w *splitWriter) take(batch *table.Batch, some dataset.Stretch) {
	if w.KeepShort {
		w.extras.ShortRows = appendShort(w.extras.ShortRows, batch, some, w.rows.Len(), w.Centre)
	}
	w.extras.Numbers = appendColumns(w.extras.Numbers, batch.Columns, some)
	w.extras.Categories = appendColumns(w.extras.Categories, batch.Categories, some)
	w.extras.Texts = appendColumns(w.extras.Texts, batch.Texts, some)
	if rowBytes := 4 * int64(w.dims); w.InPlace != "" {
		w.extras.InPlace = w.extras.InPlace.Append(batch.Ranges.Cut(int64(some.From)*rowBytes, int64(some.To-some.From)*rowBytes)...)
	}
	w.rows.Append(&shard.Rows{Numbers: batch.Rows, IDs: batch.IDs, Labels: batch.Labels}, some.From, some.To)
	w.rows.Vectors, w.rows.Dims = appendVectors(w.rows.Vectors, batch, some, w.dims, w.Normalize, w.Centre), w.dims
	w.taken += int64(some.To - some.From)
}

// appendColumns leaves an empty column empty.
func appendColumns[T any](to, from [][]T, some dataset.Stretch) [][]T {
	if to == nil {
		to = make([][]T, len(from))
	}
	for c, column := range from {
		if len(column) > 0 {
			to[c] = append(to[c], column[some.From:some.To]...)
		}
	}
	return to
}

// flush starts to store the shard being filled, once the one before it is stored.
func (w *splitWriter) flush(ctx context.Context) error {
	if err := w.storing.Wait(); err != nil || w.rows == nil {
		return err
	}
	rows, extras := w.rows, w.extras
	w.rows, w.extras, w.sideBytes = nil, dataset.Extras{}, 0
	w.storing.Go(func() error { return w.store(ctx, rows, extras) })
	return nil
}

// mostRanges keeps the manifest small, where an Arrow file has tiny batches.
const mostRanges = 8

func (w *splitWriter) store(ctx context.Context, rows *shard.Rows, extras dataset.Extras) (err error) {
	if len(extras.InPlace) > mostRanges || extras.InPlace.Size() != 4*int64(len(rows.Vectors)) {
		extras.InPlace = nil
	}
	for i := 0; i < len(extras.InPlace) && err == nil; i++ { // a rerun may start in another folder
		extras.InPlace[i].File, err = storage.Abs(extras.InPlace[i].File)
	}
	if err != nil {
		return err
	}
	s, err := dataset.Write(ctx, w.env, len(w.Shards), rows, extras)
	if w.Shards = append(w.Shards, s); err != nil || w.Reading.ForOthers {
		return err
	}
	placed := w.Reading.Split.Placed
	if placed && w.Rounded {
		err = s.Round(w.env, rows)
	}
	streams := w.Streamed && cache.StreamsOnceDerived(w.env.Scratch)
	w.env.Cache.Keep(ctx, w.env.Scratch, &s.Shard, rows, placed && !streams)
	return err
}
