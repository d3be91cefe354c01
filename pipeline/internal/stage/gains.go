package stage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/storage/shard"
)

var gainTask = define("gain", bestGain)

// A turn asks a worker for candidates among the shards that it owns. It says
// what has been picked, so any worker can answer it, whatever it did before.
type turn struct {
	Selection ref[selection]
	Attempt   string
	Share     share
	Pages     int    // of picks, in storage
	Recent    []pick // the picks after those
}

func (t turn) step() int { return t.Pages*pageSize + len(t.Recent) }

func (t turn) String() string { return fmt.Sprint("for pick ", t.step()+1) }

// greedyState is what a worker remembers between the rounds of one audit.
// The shards' own state is in the cache.
type greedyState struct {
	sync.Mutex // held for a whole turn, as the same one may arrive twice
	attempt    string
	selection  selection
	history    *critic.History
	lastAsked  map[int]int // by shard: the step
}

func bestGain(ctx context.Context, b *bench, in turn) ([]pick, error) {
	return b.takeTurn(ctx, in, keepBest, func(s *critic.Shard, h *critic.History, rows critic.Rows) []critic.Pick {
		if best, ok := s.Best(h, rows); ok {
			return []critic.Pick{best}
		}
		return nil
	})
}

// takeTurn asks each owned shard for candidates, and merges them.
func (b *bench) takeTurn(ctx context.Context, in turn, merge func([]pick, ...pick) []pick,
	ask func(*critic.Shard, *critic.History, critic.Rows) []critic.Pick,
) ([]pick, error) {
	g := &b.greedy
	g.Lock()
	defer g.Unlock()
	t, err := g.catchUp(ctx, b, in)
	if err != nil {
		return nil, err
	}
	owned := in.Share.shards(len(t.Shards))
	g.releaseOthers(b, t, owned)

	var mu sync.Mutex
	var kept []pick
	err = b.eachShard(ctx, t, owned, func(index int, rows *shard.Rows) error {
		var candidates []pick
		fresh := func() (*critic.Shard, error) {
			means, err := g.selection.Means[index].get(ctx, b.scratch)
			return critic.NewShard(means), err
		}
		err := b.cache.WithState(g.stateKey(index), rows.Len(), fresh, func(s *critic.Shard) {
			for _, c := range ask(s, g.history, criticRows(rows, t.Shards[index].Runs)) {
				candidates = append(candidates, pick{c, -1})
			}
		})
		mu.Lock()
		defer mu.Unlock()
		kept = merge(kept, candidates...)
		for i, c := range kept { // only the few that survive are worth locating
			if c.Position < 0 {
				kept[i].Position = t.position(index, slices.Index(rows.Numbers, c.Row))
			}
		}
		return err
	})
	return kept, err
}

// catchUp brings the history to the turn's step.
func (g *greedyState) catchUp(ctx context.Context, b *bench, in turn) (*layout, error) {
	if g.attempt != in.Attempt {
		s, err := in.Selection.get(ctx, b.scratch)
		if err != nil {
			return nil, err
		}
		var stale []string
		for index := range g.selection.Means {
			stale = append(stale, g.stateKey(index))
		}
		b.cache.Release(b.scratch, nil, stale)
		g.attempt, g.selection, g.history = in.Attempt, s, critic.NewHistory(s.Settings)
		g.lastAsked = map[int]int{}
		for index := range s.Means { // earlier stages may have loaded any shard
			g.lastAsked[index] = in.step()
		}
	}
	if len(g.history.Picks()) > in.step() {
		return nil, errors.New("its round is long over")
	}
	for seen := len(g.history.Picks()); seen < in.step(); seen = len(g.history.Picks()) {
		page := in.Recent
		if seen/pageSize < in.Pages {
			var err error
			if page, err = pageOf(in.Selection, seen/pageSize).get(ctx, b.scratch); err != nil {
				return nil, err
			}
		}
		for _, p := range page[seen%pageSize:] {
			g.history.Add(p.Pick)
		}
	}
	return g.selection.Layout.open(ctx, b)
}

func (g *greedyState) stateKey(index int) string { return fmt.Sprint(g.attempt, "/", index) }

// releaseOthers frees the shards that this worker was not asked about for a
// whole round. One turn proves nothing: a round may come in several.
func (g *greedyState) releaseOthers(b *bench, t *layout, owned []int) {
	step := len(g.history.Picks())
	for _, index := range owned {
		g.lastAsked[index] = step
	}
	var shards []*shard.Entry
	var states []string
	for index, asked := range g.lastAsked {
		if asked < step-1 {
			shards, states = append(shards, &t.Shards[index]), append(states, g.stateKey(index))
			delete(g.lastAsked, index)
		}
	}
	if len(shards) > 0 {
		b.cache.Release(b.scratch, shards, states)
	}
}
