package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
)

func TestDivideMovesOnlyWhatItMust(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		p, parts := newPlacement(), homes(1+rng.IntN(40))
		owners := make([]string, len(parts))
		var workers []status
		for step := range 20 {
			mover := status{Epoch: strconv.Itoa(step)}
			if i := rng.IntN(len(workers) + 1); len(workers) > 1 && i < len(workers) && rng.IntN(2) == 0 {
				mover = workers[i]
				workers = slices.Delete(workers, i, i+1)
			} else {
				mover.Threads = 1 + rng.IntN(4)
				workers = slices.Insert(workers, i, mover)
			}
			before := owners
			owners = ownersOf(p, parts, workers)
			held := tally(owners)
			for part, now := range owners {
				if was := before[part]; was != now && was != mover.Epoch && now != mover.Epoch {
					t.Fatalf("as %s came or went, part %d moved from %s to %s", mover.Epoch, part, was, now)
				}
			}

			// No worker could give a part to another and finish sooner for it.
			for _, a := range workers {
				for _, b := range workers {
					if held[a.Epoch]*b.Threads > (held[b.Epoch]+1)*a.Threads {
						t.Fatalf("uneven shares %v among %+v", held, workers)
					}
				}
			}
			if again := ownersOf(p, parts, workers); !slices.Equal(again, owners) {
				t.Fatalf("with the same workers, %v became %v", owners, again)
			}
		}
	}
}

func ownersOf(p *placement, parts []executor.Home, workers []status) (epochs []string) {
	for _, i := range p.divide(parts, workers) {
		epochs = append(epochs, workers[i].Epoch)
	}
	return epochs
}

func TestDivideMovesOnlyWhatIsWorthIt(t *testing.T) {
	for name, c := range map[string]struct {
		made, want [3]int // the shards of each worker's split, and its share of a round
		slow       float64
	}{
		"nearly even":             {made: [3]int{12, 10, 8}, want: [3]int{12, 10, 8}},
		"one split made most":     {made: [3]int{26, 2, 2}, want: [3]int{10, 10, 10}},
		"one worker has none":     {made: [3]int{2, 2, 0}, want: [3]int{2, 1, 1}},
		"a slow worker made less": {made: [3]int{14, 14, 2}, want: [3]int{14, 14, 2}, slow: 0.2},
	} {
		p, workers := newPlacement(), equalWorkers(3, 1)
		p.slow["2"] = c.slow
		var parts []executor.Home
		var makers []string
		for i, shards := range c.made {
			p.hold(executor.Home(fmt.Sprint("input/", i)), workers[i].Epoch)
			for shard := range shards {
				parts, makers = append(parts, executor.Home(fmt.Sprint("input/", i, "/", shard))), append(makers, workers[i].Epoch)
			}
		}
		owners, moved := ownersOf(p, parts, workers), 0
		for part := range parts {
			if owners[part] != makers[part] {
				moved++
			}
		}
		held := tally(owners)
		got := []int{held["0"], held["1"], held["2"]}
		for i := range got {
			moved -= max(got[i]-c.made[i], 0)
		}
		if slices.SortFunc(got, func(a, b int) int { return b - a }); [3]int(got) != c.want || moved != 0 {
			t.Errorf("%s: shares are %v, want %v; %d parts moved needlessly", name, got, c.want, moved)
		}
	}
}
