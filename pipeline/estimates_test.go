package pipeline_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/internal/oracle"
	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
)

func TestBytesServeOnlyTheDataThatSuitsThem(t *testing.T) {
	t.Parallel()
	const rows, dims = 2000, 40
	base, labels := labelledBlobs(21, rows, dims, 3)
	for _, c := range []struct {
		name              string
		move              func(row, j int, v float32) float32
		perLabel, compact bool
	}{
		{name: "blobs", compact: true},
		{name: "blobs by label", perLabel: true, compact: true},
		{name: "copies and a wild row", compact: true, move: func(row, j int, v float32) float32 {
			if row == 1500 {
				return 1e6 * v
			}
			return base[row/2*2*dims+j]
		}},
		{name: "a far cluster", move: func(row, _ int, v float32) float32 { return v + float32(300*(row%20/19)) }},
		{name: "one huge coordinate", move: func(_, j int, v float32) float32 { return v * float32(1+300*(j/(dims-1))) }},
		{name: "tiny differences", move: func(row, j int, v float32) float32 { return base[row%5*dims+j] + v/30 }},
	} {
		t.Run(c.name, func(t *testing.T) {
			values := slices.Clone(base)
			for i := 0; c.move != nil && i < len(values); i++ {
				values[i] = c.move(i/dims, i%dims, values[i])
			}
			var groups []string
			if c.perLabel {
				groups = labels
			}
			s := specOver(t, values, dims, groups, "data.shard_rows=450", "findings=false", "summary={prototypes: 20, criticisms: 5, landmarks: 600}")
			s.Summary.PerLabel = c.perLabel
			exact, got := summarize(t, s).Summary, summarize(t, with(t, s, "summary.means=nystrom")).Summary
			o := oracle.New(values, dims, groups, got.Gamma)
			prototypes, _ := picksOf(got)
			truth := o.MMD2(prototypes)
			if got.Nystrom.Compact != c.compact || truth > 1.1*exact.MMD2 {
				t.Errorf("%+v: true MMD² %g, against %g", got.Nystrom, truth, exact.MMD2)
			}
			near(t, "estimated MMD²", got.MMD2, truth, 0.05*truth)
			for _, c := range got.Criticisms {
				near(t, "witness, which is exact", c.Witness, o.Witness(prototypes)[c.Row], 1e-6)
			}
			if c.move == nil {
				checkCoverage(t, o, rows, groups, got)
			}
		})
	}
}

// The table is large enough for every shortcut, and sorted, which is their worst case.
func TestShortcutsOnALargeSortedTable(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	const rows, dims, block, subset = 400_000, 32, 1000, 10_000
	values, blobs := testenv.Blobs(22, rows, dims, 30)
	x, rng := gram.Matrix{Data: values, Dims: dims}, rand.New(rand.NewPCG(23, 0))
	for row := 0; row < rows; row += 5000 {
		for j := range dims {
			x.Row(row)[j], blobs[row] = float32(6*(j%2)+rng.IntN(2)), -1
		}
	}
	order := rng.Perm(rows)
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(blobs[a], blobs[b]) })
	s := specOver(t, rowsOf(x, order).Data, dims, nil, "summary={prototypes: 60, criticisms: 5}", "findings=false")
	got := summarize(t, s).Summary
	if n := got.Nystrom; !n.Compact || n.SampleRows > rows/2 || n.Landmarks >= s.Summary.Landmarks {
		t.Fatalf("some shortcut was not taken: %+v", n)
	}

	// Pairs within blocks of the unsorted rows stand for all pairs, to about 1e-5.
	k, within := gram.Kernel{Gamma: got.Gamma}, make([]float64, rows)
	for lo := 0; lo < rows; lo += block {
		if err := k.SelfSums(t.Context(), x.Slice(lo, lo+block), within[lo:lo+block]); err != nil {
			t.Fatal(err)
		}
	}
	trueMMD2 := func(picks gram.Matrix) float64 {
		m, own, across := float64(picks.Len()), make([]float64, picks.Len()), make([]float64, picks.Len())
		if err := cmp.Or(k.SelfSums(t.Context(), picks, own), k.CrossSums(t.Context(), picks, x, across, nil)); err != nil {
			t.Fatal(err)
		}
		return (floats.Sum(within)/rows-1)/(block-1) - 2*floats.Sum(across)/(m*rows) + floats.Sum(own)/(m*m)
	}
	prototypes, criticisms := picksOf(got)
	truth := trueMMD2(rowsOf(rowsOf(x, order), prototypes))
	near(t, "estimated MMD²", got.MMD2, truth, 0.02*truth)
	ofSubset, _ := picksOf(summarize(t, specOver(t, x.Slice(0, subset).Data, dims, nil, "summary.prototypes=60", fmt.Sprint("summary.gamma=", k.Gamma))).Summary)
	if rival := trueMMD2(rowsOf(x, ofSubset)); truth > rival {
		t.Errorf("the true MMD² is %g, and the exact picks of %d rows have %g", truth, subset, rival)
	}
	if !slices.ContainsFunc(criticisms, func(row int) bool { return blobs[order[row]] < 0 }) {
		t.Errorf("the criticisms %v miss the far cluster", criticisms)
	}

	want := resultBytes(t, s)
	mustRun(t, s, pipeline.Options{Resources: pipeline.Resources{Threads: 1, Memory: 96 << 20, CacheDir: t.TempDir()}})
	if resultBytes(t, s) != want {
		t.Error("one thread and little memory give another result")
	}
}

func rowsOf(x gram.Matrix, indices []int) gram.Matrix {
	some := gram.Matrix{Data: make([]float32, 0, len(indices)*x.Dims), Dims: x.Dims}
	for _, i := range indices {
		some.Data = append(some.Data, x.Row(i)...)
	}
	return some
}
