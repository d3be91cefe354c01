package summary

import (
	"context"
	"slices"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

// shortlistSize is the rows listed for each reason: a large witness, or a
// small mean, as in a rare cluster that got no landmark.
const shortlistSize = 128

// shortlist returns the likely criticisms. It must run right after the last prototype.
func (g *greedy) shortlist(ctx context.Context) ([]critic.Pick, error) {
	return task.RefTo[[]critic.Pick]("shortlist", g.selection).Memo(ctx, g.Scratch, func() ([]critic.Pick, error) {
		return g.ask(ctx, shortlistTask, query{Shortlist: true})
	})
}

// finalists is how many rows get exact means for each criticism, after the compact copy has ranked the shortlist.
const finalists = 2

// refine gives the prototypes their means over all rows, and picks the criticisms again
// from the shortlist, with exact means. Compact prototypes get the means of their rounded
// forms, since the MMD² is a small difference of terms that must all be rounded alike.
func (g *greedy) refine(ctx context.Context, settings critic.Settings, n *nystrom, shortlist []critic.Pick) ([]critic.Pick, error) {
	g.Begin("refine")
	gamma, criticisms := settings.Kernel.Gamma, len(g.picks)-settings.Prototypes
	prototypes, list := slices.Clone(g.picks[:settings.Prototypes]), critic.Union(g.picks[settings.Prototypes:], shortlist)
	if err := g.remeasure(ctx, gamma, prototypes, n.Compact, stratified{}); err != nil || criticisms == 0 {
		return prototypes, err
	}
	if n.Compact {
		if err := g.remeasure(ctx, gamma, list, true, n.denserSample()); err != nil {
			return nil, err
		}
		list = critic.Union(pickAmong(settings, prototypes, list, finalists*criticisms))
	}
	if err := g.remeasure(ctx, gamma, list, false, stratified{}); err != nil {
		return nil, err
	}
	return append(prototypes, pickAmong(settings, prototypes, list, criticisms)...), nil
}

// remeasure gives distinct picks their own vectors, and their means over the sample.
func (g *greedy) remeasure(ctx context.Context, gamma float64, picks []critic.Pick, compact bool, over stratified) error {
	sorted := critic.Union(picks)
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

func groupsOf(picks []critic.Pick) []int {
	groups := make([]int, len(picks))
	for i, p := range picks {
		groups[i] = p.Group
	}
	return groups
}

// pickAmong picks up to count criticisms from a list that is sorted by group.
func pickAmong(settings critic.Settings, prototypes, list []critic.Pick, count int) (picks []critic.Pick) {
	rows := critic.Rows{Runs: criticRuns(runsOf(groupsOf(list)))}
	var means []float64
	for _, p := range list {
		rows.Vectors = gram.Matrix{Data: append(rows.Vectors.Data, p.Vector...), Dims: len(p.Vector)}
		rows.Numbers, means = append(rows.Numbers, p.Row), append(means, p.Mean)
	}
	history, state := historyOf(settings, prototypes), critic.NewShard(means)
	for len(picks) < count {
		best, ok := state.Best(history, rows, nil)
		if !ok {
			break
		}
		best.Position = list[best.Position].Position
		history.Add(best)
		picks = append(picks, best)
	}
	return picks
}
