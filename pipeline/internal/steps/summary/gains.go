package summary

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var (
	gainTask      = task.Define("gain", answer)
	shortlistTask = task.Define("shortlist", answer)
)

// stateRowBytes bounds what a critic.Shard takes for each row.
const stateRowBytes = 21

// A query asks a worker for candidates among the shards that it owns. It says
// what has been picked, so any worker can answer it, whatever it did before.
type query struct {
	Selection task.Ref[selection]
	Attempt   string
	Parts     []int
	Pages     int           // of picks, in storage
	Recent    []critic.Pick // the picks after those
	Turns     int           // see [Plan.turns]; 0 asks every shard
	Shortlist bool          // asks for the likely criticisms, not for the best candidate
}

func (q query) step() int { return q.Pages*pageSize + len(q.Recent) }

func (q query) String() string { return fmt.Sprint("for pick ", q.step()+1) }

// merge returns what the query asks for among two lists of candidates. It changes neither.
func (q query) merge(kept, more []critic.Pick) []critic.Pick {
	if q.Shortlist && len(more) > 0 {
		return critic.Likeliest(slices.Concat(kept, more), shortlistSize)
	}
	if len(kept) == 0 || len(more) > 0 && more[0].Beats(kept[0]) {
		return more
	}
	return kept
}

// greedyState is what a worker remembers between the rounds of one audit.
// The shards' own state is in the cache.
type greedyState struct {
	sync.Mutex // held for a whole query, as the same one may arrive twice
	attempt    string
	selection  selection
	history    *critic.History
	lastAsked  map[int]int // by shard: the step
}

// answer asks each owned shard for candidates, and merges them.
func answer(ctx context.Context, env *task.Env, in query) ([]critic.Pick, error) {
	g := task.Remembered[greedyState](env)
	g.Lock()
	defer g.Unlock()
	d, err := g.catchUp(ctx, env, in)
	if err != nil {
		return nil, err
	}
	owned := d.ShardsOf(in.Parts)
	g.releaseOthers(env, d, owned)
	if turns := in.Turns; turns > 1 {
		owned = slices.DeleteFunc(owned, func(index int) bool { return index%turns != in.step()%turns })
	}

	var mu sync.Mutex
	var kept []critic.Pick
	err = d.EachView(ctx, env, owned, g.selection.Compact, func(index int, view dataset.View) error {
		// Which rival a shard meets depends on timing, but it only rules out rows that would lose anyway.
		var rival *critic.Pick
		mu.Lock()
		rivals := kept
		mu.Unlock()
		if len(rivals) > 0 {
			rival = &rivals[0]
		}
		fresh := func() (*critic.Shard, error) { return g.selection.newShard(ctx, env, index) }
		rows := critic.Rows{Vectors: view.Vectors, Compact: view.Compact, Numbers: view.Numbers, First: d.Position(index, 0), Runs: criticRuns(d.Shards[index].Runs)}
		var candidates []critic.Pick
		err := cache.WithState(env.Cache, g.stateKey(index), stateRowBytes*int64(len(rows.Numbers)), fresh, func(s *critic.Shard) {
			if in.Shortlist {
				candidates = s.Shortlist(g.history, rows, shortlistSize, rivals)
			} else if best, ok := s.Best(g.history, rows, rival); ok {
				candidates = []critic.Pick{best}
			}
		})
		mu.Lock()
		defer mu.Unlock()
		kept = in.merge(kept, candidates)
		return err
	})
	return kept, err
}

// newShard returns a shard's state before any pick.
func (s selection) newShard(ctx context.Context, env *task.Env, index int) (*critic.Shard, error) {
	means, err := s.Means[index].Get(ctx, env.Scratch)
	state := critic.NewShard(means)
	if err != nil || s.Given == nil {
		return state, err
	}
	beside, err := s.Given[index].Get(ctx, env.Scratch)
	state.Give(beside.marked())
	return state, err
}

// catchUp brings the history to the query's step.
func (g *greedyState) catchUp(ctx context.Context, env *task.Env, in query) (*dataset.Dataset, error) {
	if g.attempt != in.Attempt {
		s, err := in.Selection.Get(ctx, env.Scratch)
		if err != nil {
			return nil, err
		}
		var stale []string
		for index := range g.selection.Means {
			stale = append(stale, g.stateKey(index))
		}
		env.Cache.Release(env.Scratch, nil, stale)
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
			if page, err = pageOf(in.Selection, seen/pageSize).Get(ctx, env.Scratch); err != nil {
				return nil, err
			}
		}
		for _, p := range page[seen%pageSize:] {
			g.history.Add(p)
		}
	}
	return g.selection.Open(ctx, env)
}

func (g *greedyState) stateKey(index int) string { return fmt.Sprint(g.attempt, "/", index) }

// releaseOthers frees the shards that this worker was not asked about for a
// whole round. One query proves nothing: a round may come in several.
func (g *greedyState) releaseOthers(env *task.Env, d *dataset.Dataset, owned []int) {
	step := len(g.history.Picks())
	for _, index := range owned {
		g.lastAsked[index] = step
	}
	var shards []*cache.Shard
	var states []string
	for index, asked := range g.lastAsked {
		if asked < step-1 {
			shards, states = append(shards, &d.Shards[index].Shard), append(states, g.stateKey(index))
			delete(g.lastAsked, index)
		}
	}
	if len(shards) > 0 {
		env.Cache.Release(env.Scratch, shards, states)
	}
}
