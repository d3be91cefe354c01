package dataset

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
func (s Size) Shard() int64 { return s.Vectors(s.ShardRows) }

// Total returns the bytes of all shards as tasks compute on them.
func (s Size) Total() int64 { return s.Rows * s.Vectors(1) }

// Stored returns the bytes of all shards and side files.
func (s Size) Stored() int64 { return s.Rows * (s.Whole(1) + s.Extra + 16) }

// Gathering returns what one thread of a task holds in gathering so many rows.
// The producer holds about as much beside the rows themselves.
func (s Size) Gathering(rows int) int64 {
	return gatherShards*s.Whole(s.ShardRows) + 3*s.Whole(min(rows, gatherRows, 1+gatherBytes/(4*max(s.Dims, 1))))
}

// Manifest returns what every process holds to find the shards.
func (s Size) Manifest() int64 { return 2 << 10 * int64(s.Shards) }
