package cluster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
)

// A placement is what a producer carries from one call to the next. It knows
// workers by their epochs.
type placement struct {
	holders   map[executor.Home]string
	slow      map[string]float64 // the speed of each worker that was found slow, as a share of the usual
	standings standings
}

func newPlacement() *placement {
	return &placement{holders: map[executor.Home]string{}, slow: map[string]float64{}, standings: standings{}}
}

func (p *placement) speed(epoch string) float64 { return cmp.Or(p.slow[epoch], 1) }

func (p *placement) hold(home executor.Home, epoch string) {
	if home != "" {
		p.holders[home] = epoch
	}
}

// holderOf returns the one of the workers that holds home, or failing that its
// nearest parent.
func holderOf[W any](p *placement, home executor.Home, workers map[string]W) (w W, held bool) {
	for ; home != "" && !held; home = home[:max(strings.LastIndexByte(string(home), '/'), 0)] {
		w, held = workers[p.holders[home]]
	}
	return w, held
}

// maxImbalance is how many times longer than its best a round may take before
// parts move. A move costs a download and the part's state, which even a
// hundred rounds barely repay when the gain is smaller.
const maxImbalance = 1.25

// divide gives each part an owner, as an index into workers. A part stays with
// its holder, unless the shares are far from even or a worker would have none.
// Then as few parts move as make the shares even.
func (p *placement) divide(parts []executor.Home, workers []status) []int {
	index, power := map[string]int{}, make([]float64, len(workers))
	for i, w := range workers {
		index[w.Epoch], power[i] = i, float64(w.Threads)*p.speed(w.Epoch)
	}
	owners, held, unheld := make([]int, len(parts)), make([]int, len(workers)), len(parts)
	for part, home := range parts {
		owners[part] = -1
		if i, ok := holderOf(p, home, index); ok {
			owners[part] = i
			held[i]++
			unheld--
		}
	}

	shares := apportion(unheld, held, held, power)
	even := apportion(len(parts), make([]int, len(workers)), shares, power)
	var longest, best float64
	var leftOut bool
	for i := range workers {
		longest, best = max(longest, float64(shares[i])/power[i]), max(best, float64(even[i])/power[i])
		leftOut = leftOut || shares[i] == 0 && even[i] > 0
	}
	if leftOut || longest > maxImbalance*best {
		shares = even
	}

	var moving []int
	for part, i := range owners {
		if i >= 0 && shares[i] > 0 {
			shares[i]--
		} else {
			moving = append(moving, part)
		}
	}
	for i, room := range shares {
		for _, part := range moving[:room] {
			owners[part] = i
		}
		moving = moving[room:]
	}
	for part, i := range owners {
		p.hold(parts[part], workers[i].Epoch)
	}
	return owners
}

// apportion adds count places to the shares in start, each to the worker that it
// burdens least. Under this rule (D'Hondt's) nobody's share shrinks when another
// worker leaves. A tie goes to a worker that would otherwise lose a part it holds.
func apportion(count int, start, held []int, power []float64) []int {
	shares := slices.Clone(start)
	for range count {
		best := 0
		for i := range shares {
			load, least := float64(shares[i]+1)*power[best], float64(shares[best]+1)*power[i]
			if load < least || load == least && held[i] > shares[i] {
				best = i
			}
		}
		shares[best]++
	}
	return shares
}
