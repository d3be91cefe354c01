package dataset

import (
	"math/rand/v2"
	"testing"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task/tasktest"
)

func TestRepeatsAgreeWithCounting(t *testing.T) {
	const shards, shardRows = 40, 30_000 // several partitions
	r, rng := tasktest.NewRunner(t, task.Cost{Stage: "copies", Task: 64 << 20}), rand.New(rand.NewPCG(1, 0))
	env := bareEnv(t, r.Scratch.Location(""))
	var m Manifest
	var pieces []task.Piece
	want, all := map[uint64]tally{}, make([][]uint64, shards)
	for index := range all {
		s := Shard{FirstRow: int64(2 * index * shardRows), Consecutive: true, Home: "input"}
		s.Rows = shardRows
		for i := range shardRows {
			hash := []uint64{7, rng.Uint64N(500_000) * 0x9e3779b97f4a7c15}[rng.IntN(2)] // half the rows are one pile
			if _, seen := want[hash]; !seen {
				want[hash] = tally{Hash: hash, First: s.FirstRow + int64(i)}
			}
			want[hash], all[index] = tally{hash, want[hash].First, want[hash].Rows + 1}, append(all[index], hash)
		}
		m.Shards, pieces = append(m.Shards, s), append(pieces, must(env.PutPieces(t.Context(), "hashes", task.Bytes(all[index])))...)
	}
	d := must(Save(t.Context(), r.Scratch, m))
	got := must(d.Repeats(t.Context(), r, pieces))
	if index, offset := d.Locate(got.Example); got.Rows != d.Rows-int64(len(want)) || want[all[index][offset]].Rows < 2 {
		t.Errorf("%d rows repeat, such as %d, among %d distinct", got.Rows, got.Example, len(want))
	}
}
