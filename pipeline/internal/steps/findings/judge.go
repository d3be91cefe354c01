package findings

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/steps/summary"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

var judgeTask = task.Define("judge", judgeRows)

// A record is all that the vectors say of one row.
type record struct {
	Row int64
	// Hash is that of its vector or, if it lies in a pile, the pile's small number.
	Hash uint64
	summary.Place
	Outlier, Doubt float32
	Suggested      int32 // a checked label
}

const recordBytes = 40

// A judge names what every task of the pass shares.
type judge struct {
	Sample task.Ref[sample]
	Labels task.Ref[[]string]
	Model  task.Ref[neighbours.Model]
	Bytes  int64
	// FileRows has the first row number of each file of the table.
	FileRows task.Ref[[]int64]
}

// An openJudge is what those names stand for.
type openJudge struct {
	model    *neighbours.Model
	members  map[uint64]int32 // by hash
	labels   labelIndex
	fileRows []int64
}

func (j judge) open(ctx context.Context, env *task.Env) (*openJudge, error) {
	return cache.Value(env.Cache, env.Scratch.Location(task.Key("judge", j)), j.Bytes, func() (*openJudge, error) {
		s, sampleErr := j.Sample.Get(ctx, env.Scratch)
		labels, labelsErr := j.Labels.Get(ctx, env.Scratch)
		model, modelErr := j.Model.Get(ctx, env.Scratch)
		fileRows, filesErr := j.FileRows.Get(ctx, env.Scratch)
		return &openJudge{&model, indexOf[map[uint64]int32](s.Hashes), indexOf[labelIndex](labels), fileRows}, cmp.Or(sampleErr, labelsErr, modelErr, filesErr)
	})
}

type judging struct {
	dataset.Part
	Judge  judge
	Placer *summary.Placer // nil without a summary
}

// A parcel is the records that go from one shard to one file of the table.
type parcel struct {
	File    int
	Records task.Piece
}

// judgeRows works on the dataset that the summary left in the workers' memory.
// Under per_label, the rows of one of its shards belong in many files.
func judgeRows(ctx context.Context, env *task.Env, in judging) (parcels []parcel, err error) {
	d, err := in.Dataset.Open(ctx, env)
	if err != nil {
		return nil, err
	}
	j, err := in.Judge.open(ctx, env)
	if err != nil {
		return nil, err
	}
	for index := range in.Shards.All() {
		records, err := j.judgeShard(ctx, env, d, index, in.Placer)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.Row, b.Row) })
		// The key follows the contents, since a second attempt on another kind of CPU may round differently.
		key := env.Beside("records/%x", xxh3.Hash(task.Bytes(records)))
		var files []int
		var contents [][]byte
		for len(records) > 0 {
			next := sort.Search(len(j.fileRows), func(f int) bool { return j.fileRows[f] > records[0].Row })
			n := sort.Search(len(records), func(i int) bool { return next < len(j.fileRows) && records[i].Row >= j.fileRows[next] })
			files, contents, records = append(files, next-1), append(contents, task.Bytes(records[:n])), records[n:]
		}
		pieces, err := task.PutPieces(ctx, env.Scratch, key, contents...)
		if err != nil {
			return nil, err
		}
		for i, piece := range pieces {
			parcels = append(parcels, parcel{files[i], piece})
		}
	}
	return parcels, nil
}

func (j *openJudge) judgeShard(ctx context.Context, env *task.Env, d *dataset.Dataset, index int, placer *summary.Placer) ([]record, error) {
	hashes, labels, err := readKeys(ctx, env, d, index, j.labels)
	if err != nil {
		return nil, err
	}
	members := make([]int32, len(hashes))
	for i, hash := range hashes {
		member, ok := j.members[hash]
		if !ok {
			member = neighbours.None
		}
		members[i] = member
	}
	records := make([]record, len(hashes))
	return records, d.WithShard(ctx, env, index, func(rows *shard.Rows) error {
		var findings []neighbours.Finding
		err := d.WithCompact(env, index, rows, placer != nil && placer.Compact, func(rounded *compact.Rows) (err error) {
			findings, err = j.model.Judge(ctx, gram.Matrix{Data: rows.Vectors, Dims: rows.Dims}, rounded, labels, members)
			return err
		})
		if err != nil {
			return err
		}
		for i, f := range findings {
			records[i] = record{Row: rows.Numbers[i], Hash: hashes[i], Outlier: f.Outlier, Doubt: f.Doubt, Suggested: f.Label}
			if f.Pile != neighbours.None {
				records[i].Hash = uint64(f.Pile)
			}
		}
		if placer == nil {
			return nil
		}
		places, err := placer.Place(ctx, env, d, index, rows)
		for i, place := range places {
			records[i].Place = place
		}
		return err
	})
}

// readValues returns the values in some pieces, one piece after another.
func readValues[T any](ctx context.Context, env *task.Env, pieces []task.Piece, valueBytes int64) ([]T, error) {
	var bytes int64
	for _, p := range pieces {
		bytes += p.Size
	}
	values := make([]T, bytes/valueBytes)
	rest := task.Bytes(values)
	window := int(min(max(windowBytes*int64(len(pieces))/max(bytes, 1), 1), task.SmallOutputs))
	return values, task.InOrder(pieces, window, func(p task.Piece) ([]byte, error) { return p.Get(ctx, env.Scratch) },
		func(_ int, data []byte) { rest = rest[copy(rest, data):] })
}

// windowBytes is about how much readValues fetches at once.
const windowBytes = 2 << 20
