package cluster

// rebalance gives each part an owner among the workers, in proportion to their
// threads, and moves as few parts as that allows. owners holds epochs.
func rebalance(owners []string, workers []card) {
	held := map[string]int{}
	for _, epoch := range owners {
		held[epoch]++
	}

	// Each place goes to the worker that it burdens least. Under this rule
	// (D'Hondt's) nobody's quota shrinks when another worker leaves.
	quota := map[string]int{}
	for range owners {
		best := workers[0]
		for _, w := range workers[1:] {
			load, least := (quota[w.Epoch]+1)*best.Threads, (quota[best.Epoch]+1)*w.Threads
			if load < least || load == least && held[w.Epoch] > quota[w.Epoch] {
				best = w
			}
		}
		quota[best.Epoch]++
	}

	var orphans []int
	for part, epoch := range owners {
		if quota[epoch] > 0 {
			quota[epoch]--
		} else {
			orphans = append(orphans, part)
		}
	}
	for _, w := range workers {
		for _, part := range orphans[:quota[w.Epoch]] {
			owners[part] = w.Epoch
		}
		orphans = orphans[quota[w.Epoch]:]
	}
}
