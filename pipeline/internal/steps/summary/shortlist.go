package summary

import (
	"cmp"
	"context"
	"slices"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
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
	return answer(ctx, env, in, keepLikely, func(s *critic.Shard, h *critic.History, rows critic.Rows, _ []pick) []critic.Pick {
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

// finalists is how many rows get exact means for each criticism, after the compact copy has ranked the shortlist.
const finalists = 2

// refine gives the prototypes their means over all rows, and picks the criticisms again
// from the shortlist, with exact means. Compact prototypes get the means of their rounded
// forms, since the MMD² is a small difference of terms that must all be rounded alike.
func (g *greedy) refine(ctx context.Context, settings critic.Settings, n *nystrom, shortlist []pick) ([]pick, error) {
	g.Begin("refine")
	gamma, criticisms := settings.Kernel.Gamma, len(g.picks)-settings.Prototypes
	prototypes, list := slices.Clone(g.picks[:settings.Prototypes]), slices.Concat(g.picks[settings.Prototypes:], shortlist)
	if err := g.remeasure(ctx, gamma, prototypes, n.Compact, stratified{}); err != nil || criticisms == 0 {
		return prototypes, err
	}
	if list = distinctByPlace(list); n.Compact {
		if err := g.remeasure(ctx, gamma, list, true, n.denserSample()); err != nil {
			return nil, err
		}
		list = distinctByPlace(pickAmong(settings, prototypes, list, finalists*criticisms))
	}
	if err := g.remeasure(ctx, gamma, list, false, stratified{}); err != nil {
		return nil, err
	}
	return append(prototypes, pickAmong(settings, prototypes, list, criticisms)...), nil
}

// remeasure gives distinct picks their own vectors, and their means over the sample.
func (g *greedy) remeasure(ctx context.Context, gamma float64, picks []pick, compact bool, over stratified) error {
	sorted := distinctByPlace(slices.Clone(picks))
	set, rows, err := g.storeProbes(ctx, g.data, positionsOf(sorted), groupsOf(sorted))
	if err != nil {
		return err
	}
	set.Compact, set.Sample = compact, over
	mu, _, err := g.probeMeans(ctx, g.data, gamma, []probeSet{set})
	if err != nil {
		return err
	}
	for i, p := range picks {
		at := slices.Index(rows.Numbers, p.Row)
		picks[i].Mean, picks[i].Vector = mu[0][at], rows.Vector(at)
	}
	return nil
}

func groupsOf(picks []pick) []int {
	groups := make([]int, len(picks))
	for i, p := range picks {
		groups[i] = p.Group
	}
	return groups
}

// pickAmong picks up to count criticisms from a list that is sorted by group.
func pickAmong(settings critic.Settings, prototypes, list []pick, count int) (picks []pick) {
	var view dataset.View
	var means []float64
	for _, p := range list {
		view.Vectors = gram.Matrix{Data: append(view.Vectors.Data, p.Vector...), Dims: len(p.Vector)}
		view.Numbers, means = append(view.Numbers, p.Row), append(means, p.Mean)
	}
	rows := criticRows(view, runsOf(groupsOf(list)))
	history, state := historyOf(settings, prototypes), critic.NewShard(means)
	for len(picks) < count {
		best, ok := state.Best(history, rows, nil)
		if !ok {
			break
		}
		history.Add(best)
		picks = append(picks, pick{best, list[slices.Index(rows.Numbers, best.Row)].Position})
	}
	return picks
}
