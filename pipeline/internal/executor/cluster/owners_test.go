package cluster

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestRebalanceMovesOnlyWhatItMust(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		owners := make([]string, 1+rng.IntN(40))
		var workers []card
		for step := range 20 {
			mover := card{Epoch: strconv.Itoa(step)}
			if i := rng.IntN(len(workers) + 1); len(workers) > 1 && i < len(workers) && rng.IntN(2) == 0 {
				mover = workers[i]
				workers = slices.Delete(workers, i, i+1)
			} else {
				mover.Threads = 1 + rng.IntN(4)
				workers = slices.Insert(workers, i, mover)
			}
			before := slices.Clone(owners)
			rebalance(owners, workers)
			for part, now := range owners {
				if was := before[part]; was != now && was != mover.Epoch && now != mover.Epoch {
					t.Fatalf("as %s came or went, part %d moved from %s to %s", mover.Epoch, part, was, now)
				}
			}

			// No worker could give a part to another and finish sooner for it.
			held, total := tally(owners), 0
			for _, a := range workers {
				total += held[a.Epoch]
				for _, b := range workers {
					if held[a.Epoch]*b.Threads > (held[b.Epoch]+1)*a.Threads {
						t.Fatalf("uneven shares %v among %+v", held, workers)
					}
				}
			}
			if total != len(owners) {
				t.Fatalf("live workers own %d of %d parts", total, len(owners))
			}
			before = slices.Clone(owners)
			if rebalance(owners, workers); !slices.Equal(before, owners) {
				t.Fatalf("with the same workers, %v became %v", before, owners)
			}
		}
	}
}
