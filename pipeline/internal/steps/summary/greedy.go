package summary

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

// pageSize is the picks in a checkpoint. A round's payload carries those since the last.
const pageSize = 8

// A selection is all that the greedy rounds depend on.
type selection struct {
	dataset.Key
	Means    []task.Ref[[]float64]
	Given    []task.Ref[besideGiven] // by shard, or nil
	Settings critic.Settings
	Compact  bool
	// Start has the positions of the prototypes, if the rounds are not to pick those. They are stored as if they had.
	Start []int64
	Turns [2]int // for the prototypes and the criticisms: see [Plan.turns]
}

func pageOf(s task.Ref[selection], number int) task.Ref[[]critic.Pick] {
	return task.RefTo[[]critic.Pick]("picks", []any{s, number})
}

// A greedy is the producer's side of the rounds.
type greedy struct {
	*run
	turns     [2]int
	selection task.Ref[selection]
	attempt   string // a rerun may pick again what was not saved, so workers start afresh
	picks     []critic.Pick
	saved     []critic.Pick // an earlier run's
}

// startGreedy begins with no picks, or with all the prototypes.
func (r *run) startGreedy(ctx context.Context, start []critic.Pick, criticisms int) (*greedy, error) {
	turns := r.turns(r.data.Rows, len(r.data.Shards))
	s := selection{
		r.data.Key, r.means.shards, r.given.shards, r.settings, r.means.compact(), positionsOf(start),
		turnsFor(turns, r.settings.Prototypes, criticisms),
	}
	g := &greedy{run: r, turns: s.Turns, selection: task.RefTo[selection]("selection", s), attempt: rand.Text()}
	for _, p := range start {
		if err := g.add(ctx, p); err != nil {
			return nil, err
		}
	}
	for {
		page, found, err := pageOf(g.selection, len(g.saved)/pageSize).Find(ctx, r.Scratch)
		if err != nil {
			return nil, err
		}
		if !found {
			return g, g.selection.Put(ctx, r.Scratch, s)
		}
		g.saved = append(g.saved, page...)
	}
}

// extend makes count more picks, a round for each: first all prototypes, and then all criticisms.
func (g *greedy) extend(ctx context.Context, count int) error {
	turns := g.turns[min(len(g.picks), 1)]
	end := len(g.picks) + count
	reused := g.saved[min(len(g.picks), len(g.saved)):min(end, len(g.saved))]
	g.picks = append(g.picks, reused...)
	g.Expect(int64(count), int64(len(reused)))
	for len(g.picks) < end {
		best, err := g.ask(ctx, gainTask, query{Turns: turns})
		if err != nil {
			return err
		}
		if len(best) == 0 {
			return fmt.Errorf("no row is left for pick %d", len(g.picks)+1)
		}
		if err := g.add(ctx, best[0]); err != nil {
			return err
		}
		g.Advance(1)
	}
	return nil
}

// add stores each page that a pick fills.
func (g *greedy) add(ctx context.Context, p critic.Pick) error {
	if g.picks = append(g.picks, p); len(g.picks)%pageSize > 0 {
		return nil
	}
	return pageOf(g.selection, len(g.picks)/pageSize-1).Put(ctx, g.Scratch, g.picks[len(g.picks)-pageSize:])
}

// ask completes a query, puts it to every worker, and merges their candidates.
func (g *greedy) ask(ctx context.Context, kind task.Kind[query, []critic.Pick], q query) (kept []critic.Pick, err error) {
	q.Selection, q.Attempt = g.selection, g.attempt
	q.Pages = max(0, len(g.picks)-1) / pageSize // the newest pick always rides along
	q.Recent = g.picks[q.Pages*pageSize:]
	err = kind.Round(ctx, g.Runner, g.data.Homes(), func(owned []int) query {
		own := q
		own.Parts = owned
		return own
	}, func(candidates []critic.Pick) { kept = q.merge(kept, candidates) })
	return kept, err
}

func positionsOf(picks []critic.Pick) []int64 {
	positions := make([]int64, len(picks))
	for i, p := range picks {
		positions[i] = p.Position
	}
	return positions
}

func historyOf(settings critic.Settings, picks []critic.Pick) *critic.History {
	h := critic.NewHistory(settings)
	for _, p := range picks {
		h.Add(p)
	}
	return h
}
