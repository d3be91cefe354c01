package dataset

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage"
)

// manifestFormat is for people who read scratch with other tools.
const manifestFormat = 2

// A Manifest lists the shards of one table.
type Manifest struct {
	Format int       `json:"format"`
	Dims   int       `json:"dims"`
	Centre []float32 `json:"centre"`           // already subtracted from the vectors
	Groups []string  `json:"groups,omitempty"` // the labels, if the rows are grouped by them
	// Categorical says of each concept's and class's column whether it is text.
	Categorical []bool  `json:"categorical,omitempty"`
	Shards      []Shard `json:"shards"`
	// These change how the shards are read: see [Dataset.WithoutLabels] and [Dataset.Scaled].
	Unlabelled []string        `json:"unlabelled,omitempty"`
	Scales     map[int]float32 `json:"scales,omitempty"`
}

var _ = task.Stored[Manifest]("manifest")

// A Shard is one Arrow file of ids, labels, row numbers and vectors, with its side file.
type Shard struct {
	cache.Shard
	FirstRow int64 `json:"first_row"` // as stored, without the Shift
	// Consecutive says that the rows' numbers count up from there, so that they need not be read.
	Consecutive bool          `json:"consecutive,omitempty"`
	Home        executor.Home `json:"home"` // of its part
	Side        Side          `json:"side"`
}

// A Dataset is a stored manifest, with what follows from it.
type Dataset struct {
	Manifest
	Key   Key
	Rows  int64
	Parts []Part

	starts []int64 // by shard: the position of its first row
	homes  []executor.Home
}

// A Key is where a manifest is stored. It ends with the manifest's digest.
type Key string

func keyOf(manifest []byte) Key {
	return Key(fmt.Sprintf("%s/%016x.json", task.Folder("manifest"), xxh3.Hash(manifest)))
}

// Save stores a manifest. The Home of each shard is that of the task that wrote it.
func Save(ctx context.Context, scratch *storage.Store, m Manifest) (*Dataset, error) {
	m.Format, m.Shards = manifestFormat, slices.Clone(m.Shards)
	divide(m.Shards)
	return save(ctx, scratch, m)
}

// WithoutLabels returns the same shards, in which those labels read as empty.
func (d *Dataset) WithoutLabels(ctx context.Context, scratch *storage.Store, labels []string) (*Dataset, error) {
	m := d.Manifest
	m.Unlabelled = labels
	return save(ctx, scratch, m)
}

// Scaled returns the same shards, in which some columns read as centred and multiplied. It has no [View].
func (d *Dataset) Scaled(ctx context.Context, scratch *storage.Store, scales map[int]float32) (*Dataset, error) {
	m := d.Manifest
	m.Scales, m.Centre = scales, slices.Clone(m.Centre)
	for column := range scales {
		m.Centre[column] = 0
	}
	return save(ctx, scratch, m)
}

func (d *Dataset) scale(vectors []float32) []float32 {
	for column, scale := range d.Scales {
		for i := column; i < len(vectors); i += d.Dims {
			vectors[i] *= scale
		}
	}
	return vectors
}

func save(ctx context.Context, scratch *storage.Store, m Manifest) (*Dataset, error) {
	data, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	d := newDataset(m, keyOf(data))
	return d, scratch.Put(ctx, string(d.Key), data)
}

// Open returns the dataset to a task.
func (key Key) Open(ctx context.Context, env *task.Env) (*Dataset, error) {
	// Every task needs it, so it is held whatever the budget.
	return cache.Value(env.Cache, env.Scratch.Location(string(key)), 0, func() (*Dataset, error) {
		data, err := env.Scratch.Get(ctx, string(key))
		if err != nil {
			return nil, task.AsDamage(string(key), err)
		}
		var m Manifest
		if keyOf(data) != key || json.Unmarshal(data, &m) != nil {
			return nil, task.Damaged(env.Scratch, string(key))
		}
		return newDataset(m, key), nil
	})
}

// An Input is that of a task on a dataset. It embeds a [Key] or a [Part].
type Input interface {
	task.Input
	Open(context.Context, *task.Env) (*Dataset, error)
}

// Define is [task.Define] for a task that gets its dataset opened.
func Define[In Input, Out any](name string, do func(context.Context, *task.Env, *Dataset, In) (Out, error)) task.Kind[In, Out] {
	return task.Define(name, func(ctx context.Context, env *task.Env, in In) (out Out, err error) {
		d, err := in.Open(ctx, env)
		if err != nil {
			return out, err
		}
		return do(ctx, env, d, in)
	})
}

func newDataset(m Manifest, key Key) *Dataset {
	d := &Dataset{Manifest: m, Key: key}
	for i, s := range m.Shards {
		d.starts, d.Rows = append(d.starts, d.Rows), d.Rows+int64(s.Rows)
		if i == 0 || s.Home != m.Shards[i-1].Home {
			d.Parts, d.homes = append(d.Parts, Part{key, s.Home, Stretch{From: i}}), append(d.homes, s.Home)
		}
		d.Parts[len(d.Parts)-1].Shards.To = i + 1
	}
	return d
}

// Locate returns the shard of a position, and the row's offset in it.
func (d *Dataset) Locate(position int64) (index, offset int) {
	index = sort.Search(len(d.starts), func(i int) bool { return d.starts[i] > position }) - 1
	return index, int(position - d.starts[index])
}

// Position is the inverse of Locate.
func (d *Dataset) Position(index, offset int) int64 { return d.starts[index] + int64(offset) }

// ShardOfRow returns the shard that has the row with that number, unless the
// row was skipped. The rows must not be grouped.
func (d *Dataset) ShardOfRow(number int64) int {
	return max(0, sort.Search(len(d.Shards), func(i int) bool { return d.Shards[i].FirstRow+d.Shards[i].Shift > number })-1)
}
