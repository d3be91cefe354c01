package sample

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMergedSamplesAreThatOfTheWhole(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		size, first := rng.IntN(30), map[uint64]int64{}
		parts := []*Sample[string]{New[string](size), New[string](size), New[string](size)}
		for _, position := range rng.Perm(rng.IntN(500)) {
			priority := rng.Uint64N(1 + seed) // so that many rows are copies
			if earlier, ok := first[priority]; !ok || int64(position) < earlier {
				first[priority] = int64(position)
			}
			parts[rng.IntN(3)].Offer(Item[string]{priority, int64(position), "kept"})
		}
		whole := New[string](size)
		for _, part := range parts {
			for _, item := range part.Items() {
				whole.Offer(item)
			}
		}
		var want []Item[string]
		for _, priority := range slices.Sorted(maps.Keys(first))[:min(size, len(first))] {
			want = append(want, Item[string]{priority, first[priority], "kept"})
		}
		if got := whole.Items(); !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

func TestEveryPositionIsAsLikely(t *testing.T) {
	var drawn [20]int
	for seed := range int64(4000) {
		for _, position := range NewStream(seed, "test").Positions(100, 20, 5) {
			drawn[position-100]++
		}
	}
	if slices.Min(drawn[:]) < 890 || slices.Max(drawn[:]) > 1110 { // four deviations
		t.Errorf("each should be drawn about 1000 times: %v", drawn)
	}
}
