package critic_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

// labels gives n rows one of count groups each, but row 1 a group of its own if
// there are several.
func labels(n, count int) []int {
	groups := make([]int, n)
	for i := range groups {
		groups[i] = i % count
	}
	if count > 1 {
		groups[1] = count
	}
	return groups
}

func scaled(x gram.Matrix, by float32) gram.Matrix {
	for i := range x.Data {
		x.Data[i] *= by
	}
	return x
}

func repeated(x gram.Matrix, times int) gram.Matrix {
	return gram.Matrix{Data: slices.Repeat(x.Data, times), Dims: x.Dims}
}

func TestSelectAgainstOracle(t *testing.T) {
	for _, c := range []struct {
		name                           string
		x                              gram.Matrix
		factor                         float64 // of the median gamma
		groups, prototypes, criticisms int
		under                          bool
	}{
		{"plain", normal(1, 61, 9), 1, 1, 7, 6, false},
		{"narrow", normal(2, 45, 2), 3, 1, 5, 4, false},
		{"under only", normal(3, 50, 17), 1, 1, 5, 5, true},
		{"groups", normal(4, 53, 8), 1, 3, 6, 9, false},
		{"half duplicated", repeated(normal(5, 21, 10), 2), 1, 1, 8, 6, false},
		{"scaled by 1e-6", scaled(normal(6, 40, 12), 1e-6), 1, 1, 6, 4, false},
		{"scaled by 1e6", scaled(normal(6, 40, 12), 1e6), 1, 1, 6, 4, false},
		{"huge gamma", repeated(normal(7, 9, 8), 2), 1e9, 1, 4, 3, false},
		{"tiny gamma", normal(7, 20, 8), 1e-12, 1, 4, 1, false},
		{"every row a prototype", normal(8, 19, 8), 1, 2, 19, 0, false},
		{"every row picked", normal(9, 12, 8), 1, 1, 5, 7, false},
		{"one row", normal(10, 1, 8), 1, 1, 1, 0, false},
	} {
		for name, regularizer := range regularizers {
			t.Run(c.name+"/"+name, func(t *testing.T) {
				gamma, _ := gram.MedianGamma(c.x)
				s := critic.Settings{
					Kernel: gram.Kernel{Gamma: gamma * c.factor}, Prototypes: c.prototypes,
					Regularizer: regularizer, LogDetWeight: 0.3, UnderOnly: c.under,
				}
				groups := labels(c.x.Len(), c.groups)
				o := newOracle(s, c.x, groups)
				simdtest.EachPath(t, func(t *testing.T) {
					got, err := critic.Select(t.Context(), byGroup(c.x, groups), s, c.criticisms, 3)
					must(t, err)
					if len(got.Prototypes) != c.prototypes || len(got.Criticisms) != c.criticisms {
						t.Fatalf("got %d prototypes and %d criticisms", len(got.Prototypes), len(got.Criticisms))
					}
					o.check(t, got)
				})
			})
		}
	}
}

func TestIdenticalRowsComeInOrder(t *testing.T) {
	const n = 21
	// The shard holds them backwards: a tie goes by number, not by position.
	rows, want := critic.Rows{Vectors: gram.Matrix{Data: make([]float32, n*9), Dims: 9}}, []int64{}
	for i := range int64(n) {
		rows.Numbers, want = append(rows.Numbers, n-1-i), append(want, i)
	}
	simdtest.EachPath(t, func(t *testing.T) {
		for name, regularizer := range regularizers {
			s := critic.Settings{Kernel: gram.Kernel{Gamma: 1}, Prototypes: 9, Regularizer: regularizer, LogDetWeight: 1}
			got, err := critic.Select(t.Context(), rows, s, n-9, 2)
			must(t, err)
			if picks := numbers(slices.Concat(got.Prototypes, got.Criticisms)); !slices.Equal(picks, want) {
				t.Errorf("%s: picks %v, want %v", name, picks, want)
			}
			if slices.Max(got.MMD2) != 0 {
				t.Errorf("%s: MMD² %v, want 0", name, got.MMD2)
			}
		}
	})
}

func TestCopiesOfCriticismsComeLast(t *testing.T) {
	const distinct, copies = 7, 3
	rows := critic.Rows{Vectors: repeated(normal(1, distinct, 9), copies)}
	for _, weight := range []float64{0, 1e-9, 1, 1e9} {
		s := critic.Settings{Kernel: gram.Kernel{Gamma: 0.05}, Prototypes: 2, LogDetWeight: weight}
		got, err := critic.Select(t.Context(), rows, s, distinct*copies-2, 1)
		must(t, err)
		seen := map[int64]bool{}
		for i, p := range got.Criticisms {
			if seen[p.Row%distinct] != (i >= distinct) || math.IsInf(p.Score, 0) || math.IsNaN(p.Score) {
				t.Fatalf("weight %v: criticism %d of %v has score %v", weight, i, numbers(got.Criticisms), p.Score)
			}
			seen[p.Row%distinct] = true
		}
	}
}

// Neither the split, nor how stale a shard's bounds are, nor how many picks it
// catches up on at once may change a bit.
func TestSchedulingDoesNotMatter(t *testing.T) {
	const prototypes, picks = 9, 26
	for name, regularizer := range regularizers {
		for _, groups := range []int{1, 3} {
			t.Run(fmt.Sprintf("%s/%d groups", name, groups), func(t *testing.T) {
				x := repeated(normal(1, 290, 11), 2)
				rows := byGroup(x, labels(x.Len(), groups))
				s := critic.Settings{Kernel: gram.Kernel{Gamma: 0.04}, Prototypes: prototypes, Regularizer: regularizer, LogDetWeight: 0.1}
				simdtest.EachPath(t, func(t *testing.T) {
					means, _ := kernelMeans(t, s.Kernel, rows)
					want := play(critic.NewHistory(s), rows, means, x.Len(), picks).Picks()
					rebuilt := critic.NewHistory(s)
					for range picks {
						play(rebuilt, rows, means, 100, 1)
					}
					for how, h := range map[string]*critic.History{
						"shards of 1":         play(critic.NewHistory(s), rows, means, 1, picks),
						"shards of 37":        play(critic.NewHistory(s), rows, means, 37, picks),
						"rebuilt every round": rebuilt,
					} {
						if diff := cmp.Diff(want, h.Picks()); diff != "" {
							t.Errorf("%s: %s", how, diff)
						}
					}
				})
			})
		}
	}
}

// Asked again, a shard meets bounds that are as tight as can be. One that was
// rounded down would hide the second of two equal rows, which has the lower number.
func TestTightBoundsKeepTies(t *testing.T) {
	const n = 40
	rows := critic.Rows{Vectors: repeated(normal(1, n/2, 9), 2)}
	for j := range int64(n) {
		rows.Numbers = append(rows.Numbers, n-1-j)
	}
	h := critic.NewHistory(critic.Settings{Kernel: gram.Kernel{Gamma: 0.05}, LogDetWeight: 1})
	shard := critic.NewShard(make([]float64, n))
	for range n / 2 {
		first, _ := shard.Best(h, rows, nil)
		if again, _ := shard.Best(h, rows, nil); first.Row >= n/2 || again.Row != first.Row {
			t.Fatalf("got row %d and then row %d, want the lower copy twice", first.Row, again.Row)
		}
		h.Add(first)
	}
}

func TestSpilledStateCarriesOn(t *testing.T) {
	rows := byGroup(normal(1, 33, 5), labels(33, 2))
	s := critic.Settings{Kernel: gram.Kernel{Gamma: 0.1}, Prototypes: 4, LogDetWeight: 1}
	means, _ := kernelMeans(t, s.Kernel, rows)
	want := play(critic.NewHistory(s), rows, means, 33, 33).Picks()

	h, shard := critic.NewHistory(s), critic.NewShard(means)
	for i := range want {
		state, err := shard.AppendBinary([]byte("x"))
		must(t, err)
		if len(state)-1 != shard.Size() || shard.Size() > 24*33 {
			t.Fatalf("the state has %d bytes, and Size is %d", len(state)-1, shard.Size())
		}
		shard = critic.NewShard(make([]float64, 2*i)) // with too little room, then too much
		if shard.UnmarshalBinary(state[1:len(state)-20]) == nil || shard.UnmarshalBinary(state[1:9]) == nil {
			t.Fatal("a state that was cut short was accepted")
		}
		must(t, shard.UnmarshalBinary(state[1:]))
		if again, _ := shard.AppendBinary([]byte("x")); !slices.Equal(again, state) {
			t.Fatalf("round %d: the state came back changed", i)
		}
		for range 2 {
			if p, _ := shard.Best(h, rows, nil); !cmp.Equal(p, want[i]) {
				t.Fatalf("round %d: got %v, want %v", i, p, want[i])
			}
		}
		h.Add(want[i])
	}
	if p, ok := shard.Best(h, rows, nil); ok {
		t.Errorf("every row is picked, but the shard offers %v", p)
	}
}

func TestShortlist(t *testing.T) {
	x, groups := normal(1, 90, 6), labels(90, 2)
	rows := byGroup(x, groups)
	s := critic.Settings{Kernel: gram.Kernel{Gamma: 0.1}, Prototypes: 5}
	means, _ := kernelMeans(t, s.Kernel, rows)
	h, o := play(critic.NewHistory(s), rows, means, 90, 5), newOracle(s, x, groups)
	prototypes := numbers(h.Picks())
	first := func(k int, key func(j int64) float64) []int64 {
		rest := slices.DeleteFunc(o.all(), func(j int64) bool { return slices.Contains(prototypes, j) })
		sort.Slice(rest, func(a, b int) bool { return key(rest[a]) < key(rest[b]) })
		return rest[:min(k, len(rest))]
	}
	for _, k := range []int{0, 1, 7, 200} {
		want := slices.Concat(
			first(k, func(j int64) float64 { return -math.Abs(o.witness(j, prototypes)) }),
			first(k, func(j int64) float64 { return o.mean([]int64{j}, o.all()) }))
		got := critic.NewShard(means).Shortlist(h, rows, k, nil)
		if want = slices.DeleteFunc(slices.Clone(rows.Numbers), func(j int64) bool { return !slices.Contains(want, j) }); !slices.Equal(numbers(got), want) {
			t.Errorf("k = %d: rows %v, want %v", k, numbers(got), want)
		}
		for _, p := range got {
			w := o.witness(p.Row, prototypes)
			if math.Abs(h.Witness(p)-w) > 5e-7 || math.Abs(p.Score-math.Abs(w)) > 5e-7 || p.Group != groups[p.Row] || rows.Numbers[p.Position] != p.Row {
				t.Errorf("k = %d: %+v, want the witness %v", k, p, w)
			}
		}
	}
}

func TestRandomMMD2(t *testing.T) {
	for _, n := range []int{1, 6} {
		o := newOracle(critic.Settings{Kernel: gram.Kernel{Gamma: 0.3}}, normal(1, n, 2), make([]int, n))
		for m := 1; m <= n; m++ {
			var want float64
			for _, subset := range combin.Combinations(n, m) {
				var set []int64
				for _, i := range subset {
					set = append(set, int64(i))
				}
				want += o.mmd2(set) / float64(combin.Binomial(n, m))
			}
			if got := critic.RandomMMD2(o.mean(o.all(), o.all()), int64(n), m); !(math.Abs(got-want) < 1e-12) {
				t.Errorf("%d of %d rows: %v, but the mean over all subsets is %v", m, n, got, want)
			}
		}
	}
}

func TestSelectRefuses(t *testing.T) {
	for want, spoil := range map[string]func(*critic.Rows, *critic.Settings){
		"4 prototypes and 1 criticisms from 4 rows": func(_ *critic.Rows, s *critic.Settings) { s.Prototypes = 4 },
		"gamma is -1":                func(_ *critic.Rows, s *critic.Settings) { s.Kernel.Gamma = -1 },
		"unknown regularizer":        func(_ *critic.Rows, s *critic.Settings) { s.Regularizer = 9 },
		"LogDetWeight is NaN":        func(_ *critic.Rows, s *critic.Settings) { s.LogDetWeight = math.NaN() },
		"row 2 holds NaN":            func(r *critic.Rows, _ *critic.Settings) { r.Vectors.Data[5] = float32(math.NaN()) },
		"1 row numbers for 4 rows":   func(r *critic.Rows, _ *critic.Settings) { r.Numbers = []int64{0} },
		"two rows have the number 1": func(r *critic.Rows, _ *critic.Settings) { r.Numbers = []int64{1, 0, 1, 1} },
		"runs cover 3 rows of 4":     func(r *critic.Rows, _ *critic.Settings) { r.Runs = []critic.Run{{Len: 3}} },
		"group 0 has more than one": func(r *critic.Rows, _ *critic.Settings) {
			r.Runs = []critic.Run{{Len: 1}, {Group: 1, Len: 1}, {Len: 2}}
		},
	} {
		rows, s := critic.Rows{Vectors: normal(1, 4, 2)}, critic.Settings{Kernel: gram.Kernel{Gamma: 1}, Prototypes: 1}
		spoil(&rows, &s)
		if _, err := critic.Select(t.Context(), rows, s, 1, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want one with %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := critic.Select(ctx, critic.Rows{Vectors: normal(1, 4, 2)}, critic.Settings{Prototypes: 1}, 0, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v, want the context's", err)
	}
}
