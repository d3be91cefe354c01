package shuffle

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task/tasktest"
)

type sending struct{ Source, Partitions, Blocks, BlockRecords int }

func (s sending) String() string { return fmt.Sprint(s.Source) }

// each yields the source's blocks. Half go to one partition, and no record is like another.
func (s sending) each(use func(partition int, records []int64)) {
	rng := rand.New(rand.NewPCG(uint64(s.Source), 0))
	for b := range s.Blocks {
		records := make([]int64, s.BlockRecords)
		for i := range records {
			records[i] = int64((s.Source*s.Blocks+b)*s.BlockRecords + i)
		}
		use(rng.IntN(s.Partitions)*rng.IntN(2), records)
	}
}

type receiving struct{ Partition Partition }

func (receiving) String() string { return "" }

var (
	sendTask = task.Define("send", func(ctx context.Context, env *task.Env, in sending) (Sent, error) {
		w := NewWriter(env, in.Partitions)
		in.each(func(partition int, records []int64) { _ = w.Write(ctx, partition, task.Bytes(records)) })
		return w.Close(ctx)
	})
	receiveTask = task.Define("receive", func(ctx context.Context, env *task.Env, in receiving) ([]int64, error) {
		return Records[int64](ctx, env, in.Partition)
	})
)

func TestEveryRecordReachesItsPartitionOnce(t *testing.T) {
	defer func(usual grain) { inFolder = usual }(inFolder)
	for _, inFolder = range []grain{inFolder, inS3} {
		shuffleRecords(t)
	}
}

func shuffleRecords(t *testing.T) {
	for _, c := range []struct{ sources, partitions, blocks, blockRecords int }{
		{1, 1, 3, 2}, {3, 5, 0, 0}, {5, 16, 40, 3}, {300, 17, 30, 1}, {40, 300, 200, 2}, {2, 40, 300, 10_000},
	} {
		r := tasktest.NewRunner(t, task.Cost{Stage: "shuffle", Task: 2 * Capacity})
		want, sources := make([][]int64, c.partitions), make([]sending, c.sources)
		for i := range sources {
			sources[i] = sending{i, c.partitions, c.blocks, c.blockRecords}
			sources[i].each(func(partition int, records []int64) { want[partition] = append(want[partition], records...) })
		}
		var s Shuffle
		if err := sendTask.Collect(t.Context(), r, sources, func(_ int, sent Sent) { s.Add(sent) }); err != nil {
			t.Fatal(err)
		}
		partitions, err := s.Finish(t.Context(), r, c.partitions)
		if err != nil {
			t.Fatal(err)
		}
		var readers []receiving
		for _, p := range partitions {
			if readers = append(readers, receiving{p}); len(p) > inFolder.fanOut {
				t.Errorf("%+v: a partition is in %d pieces", c, len(p))
			}
		}
		if err := receiveTask.Collect(t.Context(), r, readers, func(i int, got []int64) {
			if slices.Sort(got); !slices.Equal(got, want[i]) {
				t.Errorf("%+v: partition %d has %d records, and should have %d others", c, i, len(got), len(want[i]))
			}
		}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRequestsDoNotGrowWithSourcesTimesPartitions(t *testing.T) {
	for _, n := range []int{10, 100, 1000, 10_000} {
		if got := Cost(n, n, int64(n)*Capacity).Requests; got > 50*n {
			t.Errorf("%d sources and partitions take %d requests", n, got)
		}
	}
}
