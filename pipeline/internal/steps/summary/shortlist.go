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

// refine replaces the criticisms that estimates have picked by the candidates for the true ones, in order of position.
func (r *run) refine(ctx context.Context, picks, shortlist []critic.Pick) ([]critic.Pick, error) {
	m := r.settings.Prototypes
	prototypes, list := picks[:m:m], critic.Union(picks[m:], shortlist)
	if !r.means.compact() || len(list) == 0 {
		return append(prototypes, list...), nil
	}
	r.Begin("refine")
	set, rows, err := r.storeProbes(ctx, r.data, positionsOf(list), groupsOf(list))
	if err != nil {
		return nil, err
	}
	set.Compact, set.Sample = true, r.means.nystrom.denserSample()
	mu, _, err := r.probeMeans(ctx, r.data, r.settings.Kernel.Gamma, []probeSet{set})
	if err != nil {
		return nil, err
	}
	for i := range list {
		list[i].Mean, list[i].Vector = mu[0][i], rows.Vector(i)
	}
	if picks, err = r.pickCriticisms(ctx, append(prototypes, list...), finalists*(len(picks)-m)); err != nil {
		return nil, err
	}
	return append(prototypes, critic.Union(picks[m:])...), nil
}

// pickCriticisms takes the prototypes and then candidates, and returns those prototypes and then up to count criticisms.
func (r *run) pickCriticisms(ctx context.Context, picks []critic.Pick, count int) ([]critic.Pick, error) {
	m := r.settings.Prototypes
	list := slices.Clone(picks[m:])
	sums, err := r.given.sums(ctx, r.Scratch, r.settings.Kernel, vectorsOf(list))
	for i := range list {
		list[i].Sum = sums[i]
	}
	return append(picks[:m:m], pickAmong(r.settings, picks[:m], list, count)...), err
}

func vectorsOf(picks []critic.Pick) (m gram.Matrix) {
	for _, p := range picks {
		m = gram.Matrix{Data: append(m.Data, p.Vector...), Dims: len(p.Vector)}
	}
	return m
}

func groupsOf(picks []critic.Pick) []int {
	groups := make([]int, len(picks))
	for i, p := range picks {
		groups[i] = p.Group
	}
	return groups
}

// pickAmong makes up to count more picks from a list that is sorted by group, and whose sums are those with the given rows.
func pickAmong(settings critic.Settings, before, list []critic.Pick, count int) (picks []critic.Pick) {
	rows := critic.Rows{Vectors: vectorsOf(list), Runs: criticRuns(runsOf(groupsOf(list)))}
	var means, sums []float64
	for _, p := range list {
		rows.Numbers, means, sums = append(rows.Numbers, p.Row), append(means, p.Mean), append(sums, p.Sum)
	}
	history, state := historyOf(settings, before), critic.NewShard(means)
	state.Give(sums)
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
