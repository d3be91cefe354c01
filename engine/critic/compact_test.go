package critic_test

import (
	"math"
	"testing"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

func TestCompactRowsPickAsTheirRoundedVectorsDo(t *testing.T) {
	const n, dims, prototypes, criticisms = 430, 40, 9, 8
	simdtest.EachPath(t, func(t *testing.T) {
		rounded := compact.Round(nil, normal(1, n, dims))
		runs, x, k := []critic.Run{{Group: 0, Len: 205}, {Group: 1, Len: 225}}, rounded.Vectors(), gram.Kernel{Gamma: 0.5 / dims}
		means, err := k.Means(t.Context(), x, 1)
		must(t, err)
		for _, regularizer := range []critic.Regularizer{critic.LogDet, critic.None, critic.Iterative} {
			h := critic.NewHistory(critic.Settings{Kernel: k, Prototypes: prototypes, Regularizer: regularizer, LogDetWeight: 1})
			whole, running := critic.NewShard(means), critic.NewShard(means)
			for range prototypes + criticisms {
				want, _ := whole.Best(h, critic.Rows{Vectors: x, Runs: runs}, nil)
				got, _ := running.Best(h, critic.Rows{Compact: &rounded, Runs: runs}, nil)
				replayed, _ := critic.NewShard(means).Best(h, critic.Rows{Compact: &rounded, Runs: runs}, nil)
				if got.Row != want.Row || got.Group != want.Group || math.Abs(got.Score-want.Score) > 1e-4 || replayed.Row != got.Row || replayed.Score != got.Score {
					t.Fatalf("regularizer %d, pick %d: row %d scores %g, and after a replay %d scores %g; want %d with %g",
						regularizer, len(h.Picks()), got.Row, got.Score, replayed.Row, replayed.Score, want.Row, want.Score)
				}
				h.Add(got)
			}
		}
	})
}
