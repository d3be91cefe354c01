package critic_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
)

// An oracle works from the definitions, in float64, with the whole Gram matrix.
type oracle struct {
	critic.Settings
	k [][]float64
}

func newOracle(s critic.Settings, x gram.Matrix, groups []int) oracle {
	o := oracle{s, make([][]float64, x.Len())}
	for i := range o.k {
		o.k[i] = make([]float64, x.Len())
		for j := range o.k {
			var dist2 float64
			for c, v := range x.Row(i) {
				d := float64(v) - float64(x.Row(j)[c])
				dist2 += d * d
			}
			if groups[i] == groups[j] {
				o.k[i][j] = math.Exp(-s.Kernel.Gamma * dist2)
			}
		}
	}
	return o
}

func (o oracle) all() (rows []int64) {
	for i := range o.k {
		rows = append(rows, int64(i))
	}
	return rows
}

// mean is the mean kernel value between two sets.
func (o oracle) mean(a, b []int64) (sum float64) {
	for _, i := range a {
		for _, j := range b {
			sum += o.k[i][j]
		}
	}
	return sum / float64(len(a)*len(b))
}

// discrepancy is MMD² without the term that does not depend on the set.
func (o oracle) discrepancy(set []int64) float64 { return o.mean(set, set) - 2*o.mean(set, o.all()) }

func (o oracle) mmd2(set []int64) float64 { return o.mean(o.all(), o.all()) + o.discrepancy(set) }

func (o oracle) witness(j int64, set []int64) float64 {
	return o.mean([]int64{j}, o.all()) - o.mean([]int64{j}, set)
}

func (o oracle) det(set []int64) float64 {
	m := mat.NewDense(len(set)+1, len(set)+1, nil)
	m.Set(len(set), len(set), 1) // gonum has no empty matrices
	for a, i := range set {
		for b, j := range set {
			m.Set(a, b, o.k[i][j])
		}
	}
	return mat.Det(m)
}

// score ranks row j as the pick that follows those made.
func (o oracle) score(j int64, made []int64) float64 {
	if t := float64(len(made) + 1); len(made) < o.Prototypes {
		return -o.discrepancy(append(slices.Clone(made), j)) * t * t / 2
	}
	set, criticisms := made[:o.Prototypes], made[o.Prototypes:]
	if o.Regularizer == critic.Iterative {
		set = made
	}
	score := o.witness(j, set)
	if !o.UnderOnly {
		score = math.Abs(score)
	}
	if o.Regularizer == critic.LogDet {
		remainder := o.det(append(slices.Clone(criticisms), j)) / o.det(criticisms)
		score += o.LogDetWeight * math.Log(max(remainder, 0))
	}
	return score
}

// check fails unless each pick is new and, up to rounding, the best there was.
func (o oracle) check(t *testing.T, got *critic.Selection) {
	t.Helper()
	picks := numbers(slices.Concat(got.Prototypes, got.Criticisms))
	for i, pick := range picks {
		made := picks[:i]
		if slices.Contains(made, pick) {
			t.Fatalf("row %d is picked twice: %v", pick, picks)
		}
		score := o.score(pick, made)
		for _, j := range o.all() {
			if slices.Contains(made, j) {
				continue
			}
			if other := o.score(j, made); !(other <= score+2e-6) {
				t.Fatalf("pick %d is row %d with %v, but row %d has %v", i, pick, score, j, other)
			}
		}
	}
	for i, mmd2 := range got.MMD2 {
		if want := o.mmd2(picks[:i+1]); !(math.Abs(mmd2-want) < 5e-7 && mmd2 >= 0) {
			t.Errorf("MMD² of %d prototypes is %v, want %v", i+1, mmd2, want)
		}
	}
	for i, p := range got.Criticisms {
		if want := o.witness(p.Row, picks[:o.Prototypes]); !(math.Abs(got.Witness[i]-want) < 5e-7) {
			t.Errorf("the witness of row %d is %v, want %v", p.Row, got.Witness[i], want)
		}
	}
}
