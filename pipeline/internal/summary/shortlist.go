package summary

import (
	"cmp"
	"context"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/task"

	"github.com/embaudit/embaudit/engine/critic"
)

var shortlistTask = task.Define("shortlist", listCandidates)

// shortlistSize is the rows listed for each reason: a large witness, or a
// small mean, as in a rare cluster that got no landmark.
const shortlistSize = 128

// shortlist returns the likely criticisms. It must run right after the last prototype.
func (g *greedy) shortlist(ctx context.Context) ([]pick, error) {
	return task.RefTo[[]pick]("shortlist", g.selection).Memo(ctx, g.Scratch, func() (list []pick, err error) {
		err = shortlistTask.Round(ctx, g.Runner, g.data.Homes(), g.query, func(candidates []pick) { list = keepLikely(list, candidates...) })
		return list, err
	})
}

func listCandidates(ctx context.Context, env *task.Env, in query) ([]pick, error) {
	return answer(ctx, env, in, keepLikely, func(s *critic.Shard, h *critic.History, rows critic.Rows) []critic.Pick {
		candidates := s.Shortlist(h, rows, shortlistSize)
		for i := range candidates {
			candidates[i].Vector = nil // gathered later, for those that stay listed
		}
		return candidates
	})
}

// keepLikely merges candidates into a shortlist.
func keepLikely(list []pick, candidates ...pick) []pick {
	list = append(list, candidates...)
	slices.SortFunc(list, func(a, b pick) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Row, b.Row)) })
	kept := slices.Clone(list[:min(len(list), shortlistSize)])
	slices.SortFunc(list, func(a, b pick) int { return cmp.Or(cmp.Compare(a.Mean, b.Mean), cmp.Compare(a.Row, b.Row)) })
	return distinctByPlace(append(kept, list[:min(len(list), shortlistSize)]...))
}

// distinctByPlace sorts picks into the order of the shards, and keeps one of each.
func distinctByPlace(picks []pick) []pick {
	slices.SortFunc(picks, func(a, b pick) int { return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Row, b.Row)) })
	return slices.CompactFunc(picks, func(a, b pick) bool { return a.Row == b.Row })
}

// refine gives exact means to the picks and the shortlist, and then picks the
// criticisms again among them.
func (g *greedy) refine(ctx context.Context, settings critic.Settings, shortlist []pick) ([]pick, error) {
	g.Begin("refine")
	probes := distinctByPlace(slices.Concat(g.picks, shortlist))
	groups, indexOf := make([]int, len(probes)), map[int64]int{}
	for i, p := range probes {
		groups[i], indexOf[p.Row] = p.Group, i
	}
	set, rows, err := g.storeProbes(ctx, g.data, positionsOf(probes), groups)
	if err != nil {
		return nil, err
	}
	exact, err := g.exactMeans(ctx, g.data, settings.Kernel.Gamma, []probeSet{set})
	if err != nil {
		return nil, err
	}

	picks := slices.Clone(g.picks[:settings.Prototypes])
	for i, p := range picks {
		picks[i].Mean = exact[0][indexOf[p.Row]]
	}
	history, state := historyOf(settings, picks), critic.NewShard(exact[0])
	for len(picks) < len(g.picks) {
		best, _ := state.Best(history, criticRows(rows, set.Runs)) // the earlier criticisms are among the rows
		history.Add(best)
		picks = append(picks, pick{best, probes[indexOf[best.Row]].Position})
	}
	return picks, nil
}
