// Package shuffle is the one way in which records move between tasks by a key.
//
// Sources write blocks of records to numbered partitions, and a later task reads
// each partition. A piece for each source and partition would take requests, and
// memory in the producer, that grow with the square of the data. So a task cuts
// what it writes into at most 16 pieces, each for a range of partitions. Routing
// tasks join the pieces of a range and cut them again, until each piece has one
// partition. Each level takes requests in proportion to the bytes, and 16 times the
// partitions take one more level.
package shuffle

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var routeTask = task.Define("route", route)

const (
	// Capacity is the most bytes that a routing task takes, and suits a source or a partition too. It has room for two shards.
	Capacity = 18 << 20
	// mostPieces keeps a routing task's payload small.
	mostPieces = 128
)

// A Shuffle collects, in the producer, what the sources have sent. The zero Shuffle is empty.
type Shuffle struct{ pieces map[span][]task.Piece }

// Add takes a source's output. The partitions' blocks follow from the order of the calls.
func (s *Shuffle) Add(sent Sent) {
	if s.pieces == nil {
		s.pieces = map[span][]task.Piece{}
	}
	for _, piece := range sent {
		s.pieces[piece.For] = append(s.pieces[piece.For], piece.Piece)
	}
}

// From runs tasks whose whole output is their part of a shuffle, and returns its partitions.
func From[In task.Input](ctx context.Context, r *task.Runner, sources task.Kind[In, Sent], inputs []In, partitions int) ([]Partition, error) {
	var s Shuffle
	if err := sources.Collect(ctx, r, inputs, func(_ int, sent Sent) { s.Add(sent) }); err != nil {
		return nil, err
	}
	return s.Finish(ctx, r, partitions)
}

// Finish routes all blocks to their partitions, of which there are so many.
func (s *Shuffle) Finish(ctx context.Context, r *task.Runner, count int) ([]Partition, error) {
	for level := s.nextLevel(); len(level) > 0; level = s.nextLevel() {
		if err := routeTask.Collect(ctx, r, level, func(_ int, sent Sent) { s.Add(sent) }); err != nil {
			return nil, err
		}
	}
	partitions := make([]Partition, count)
	for i := range partitions {
		partitions[i] = s.pieces[span{i, 1}]
	}
	return partitions, nil
}

// nextLevel takes the pieces of the widest ranges, and returns the tasks that cut them.
func (s *Shuffle) nextLevel() (tasks []routing) {
	covered := 0 // a range within one that is being cut waits for the pieces from that
	for _, to := range slices.SortedFunc(maps.Keys(s.pieces), func(a, b span) int { return cmp.Or(a.First-b.First, b.Count-a.Count) }) {
		if to.Count == 1 || to.First < covered {
			continue
		}
		covered = to.First + to.Count
		var bytes int64
		for i, piece := range s.pieces[to] {
			if bytes += piece.Size; i == 0 || bytes > Capacity || len(tasks[len(tasks)-1].Pieces) == mostPieces {
				tasks, bytes = append(tasks, routing{To: to}), piece.Size
			}
			tasks[len(tasks)-1].Pieces = append(tasks[len(tasks)-1].Pieces, piece)
		}
		delete(s.pieces, to)
	}
	return tasks
}

type routing struct {
	To     span
	Pieces []task.Piece
}

func (in routing) String() string {
	return fmt.Sprintf("to partitions %d-%d", in.To.First, in.To.First+in.To.Count-1)
}

func route(ctx context.Context, env *task.Env, in routing) (Sent, error) {
	w := &Writer{env: env, to: in.To}
	if err := eachBlock(ctx, env, in.Pieces, w.hold); err != nil {
		return nil, err
	}
	err := w.flush(ctx, in.To.step(grainOf(env)))
	return w.sent, err
}

// A Partition is where the blocks of one partition lie.
type Partition []task.Piece

// Bytes returns a little more than the size of the blocks.
func (p Partition) Bytes() (bytes int64) {
	for _, piece := range p {
		bytes += piece.Size
	}
	return bytes
}

// Each calls use on the blocks, which need not fit in memory together.
func (p Partition) Each(ctx context.Context, env *task.Env, use func(block []byte)) error {
	return eachBlock(ctx, env, p, func(_ int, block []byte) { use(block) })
}
