package dataset

import (
	"fmt"
	"iter"
	"sort"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
)

// MaxParts is about the most parts, and the most splits of an input. It keeps
// a round's payload, and the outputs that the producer reads, from growing with the data.
const MaxParts = 2048

// PartShards returns how many of so many shards make a part, and a split. A task on
// a single shard spends much of its time on files, so once there are tasks enough it gets a few.
func PartShards(shards int) int { return max((shards+MaxParts-1)/MaxParts, min(shards/60, 4), 1) }

// A Part is consecutive shards that stay on one worker. The input of a task on
// a part embeds it, and so goes to that worker.
type Part struct {
	Key
	At     executor.Home `json:"-"`
	Shards Stretch
}

// Home implements the optional method of a task's input.
func (p Part) Home() executor.Home { return p.At }

func (p Part) String() string { return fmt.Sprint("of shards ", p.Shards) }

// divide gives each part a home of its own, under that of the task that wrote its shards.
func divide(shards []Shard) {
	most := PartShards(len(shards))
	var origin executor.Home
	var sibling int
	for i := range shards {
		if shards[i].Home != origin {
			origin, sibling = shards[i].Home, 0
		}
		shards[i].Home = executor.Home(fmt.Sprint(origin, "/", sibling/most))
		sibling++
	}
}

// PartOf returns the index of the part with that shard.
func (d *Dataset) PartOf(shard int) int {
	return sort.Search(len(d.Parts), func(i int) bool { return d.Parts[i].Shards.To > shard })
}

// Homes returns those of the parts, for a round.
func (d *Dataset) Homes() []executor.Home { return d.homes }

// ShardsOf returns the shards of the parts that a round gave to a worker.
func (d *Dataset) ShardsOf(parts []int) (shards []int) {
	for _, part := range parts {
		for index := range d.Parts[part].Shards.All() {
			shards = append(shards, index)
		}
	}
	return shards
}

// A Stretch is the indices From to To-1.
type Stretch struct{ From, To int }

func (s Stretch) String() string { return fmt.Sprintf("%d-%d", s.From, s.To-1) }

// All yields the indices.
func (s Stretch) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := s.From; i < s.To; i++ {
			if !yield(i) {
				return
			}
		}
	}
}

// Stretches divides the shards into stretches of at most so many rows, or of one shard.
func (d *Dataset) Stretches(rows int64) (all []Stretch) {
	for i, s := range d.Shards {
		if i == 0 || d.Position(i, s.Rows)-d.Position(all[len(all)-1].From, 0) > rows {
			all = append(all, Stretch{From: i})
		}
		all[len(all)-1].To = i + 1
	}
	return all
}
