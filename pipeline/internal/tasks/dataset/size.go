package dataset

import "github.com/embaudit/embaudit/pipeline/internal/tasks/task"

// A Size is the shape of a dataset, from which the steps work out their costs.
// Before ingest it is an estimate.
type Size struct {
	Rows      int64
	Dims      int
	ShardRows int // the most in a shard
	Shards    int
	Parts     int
	// The bytes of a usual row's id and label, and of its other columns.
	Text, Extra int64
	// Roles is the part of Extra that is segments, groups and other texts with a role.
	Roles int64
	// Labels and Segments say how many distinct ones are counted.
	Labels, Segments Distinct
	// Scaled says that tasks copy each shard that they read: see [Dataset.Scaled].
	Scaled bool
}

// Distinct says how many different values a text column has, and how long a usual one is.
type Distinct struct{ Count, Bytes int64 }

// Census returns the memory of the counts of labels and segments, of at most so many each.
func (s Size) Census(most int64) int64 {
	return min(s.Labels.Count, most)*(64+s.Labels.Bytes) + min(s.Segments.Count, most)*(64+s.Segments.Bytes)
}

const (
	shardBytes = 8 << 20
	// SideBytes is the most that a shard's text and other columns take before it is ended early.
	SideBytes = 4 << 20
)

// ShardRows is the `auto` size of a shard: about 8 MiB, which amortises a
// request and a packing, but not so many rows that a tile takes long. It is a
// multiple of 96 so that the micro-kernels of every CPU path divide it.
func ShardRows(dims int) int {
	rows := min(max(shardBytes/(4*max(dims, 1)), 96), 16_384)
	return rows - rows%96
}

// Vectors returns the bytes of the numbers and vectors of so many rows, or of all if those are fewer.
func (s Size) Vectors(rows int) int64 { return min(int64(rows), s.Rows) * (8 + 4*int64(s.Dims)) }

// Whole is Vectors with the rows' ids and labels.
func (s Size) Whole(rows int) int64 { return s.Vectors(rows) + min(int64(rows), s.Rows)*s.Text }

// Shard returns the bytes of a shard as tasks compute on it.
func (s Size) Shard() int64 {
	if s.Scaled {
		return 2 * s.Vectors(s.ShardRows)
	}
	return s.Vectors(s.ShardRows)
}

// Total returns the bytes of all shards as tasks compute on them.
func (s Size) Total() int64 { return s.Rows * s.Vectors(1) }

// Stored returns the bytes of all shards and side files.
func (s Size) Stored() int64 { return s.Rows * (s.Whole(1) + s.Extra + 16) }

// Gather states what it takes to fetch so many rows, and for one process to read them a batch at a time.
func (s Size) Gather(rows int) task.Cost {
	rows = int(min(int64(rows), s.Rows))
	rounds, reading, batch := (rows+batchRows(s.Dims)-1)/batchRows(s.Dims), gatherShards*s.Whole(s.ShardRows), s.Whole(min(rows, batchRows(s.Dims)))
	c := task.Cost{Rounds: rounds, Task: reading + 3*batch, Thread: reading, Scratch: s.Whole(rows)}
	c.MovedByEach, c.RequestsByEach, c.Requests = s.Whole(rows), 2*rounds, min(rows, s.Shards)/2 // a shard that is not in memory takes one
	return c
}

// Pass states what it takes for each row to meet so many others, in a task for each part.
func (s Size) Pass(others int, compact bool) task.Cost {
	c := task.Cost{Tasks: s.Parts}
	c.MovedByEach, c.RequestsByEach = s.Vectors(others), 1
	if pairs := float64(s.Rows) * float64(others); compact {
		c.CompactPasses, c.CompactPairs = 1, pairs
	} else {
		c.Passes, c.Pairs = 1, pairs
	}
	return c
}

// Columns states what it takes for each part's task to store so many bytes for a row, and for a later task to read them.
func (s Size) Columns(rowBytes int64) task.Cost {
	return task.Cost{Scratch: rowBytes * s.Rows, Kept: 160 * int64(s.Shards), Work: task.Work{Moved: rowBytes * s.Rows, Requests: s.Parts + s.Shards}}
}

// Names returns the memory of the text columns of the shards that a task reads at once.
func (s Size) Names() int64 {
	return min(s.Rows, NamesAtOnce*int64(s.ShardRows)) * (2*s.Text + s.Extra + 48)
}

// Manifest returns what every process holds to find the shards.
func (s Size) Manifest() int64 { return 2 << 10 * int64(s.Shards) }
