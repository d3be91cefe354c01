// Package oracle is MMD-critic straight from its definitions, in float64, for
// tests to judge the real one by. It shares no code with it.
package oracle

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// An Oracle knows a table and its kernel.
type Oracle struct {
	rows    [][]float64
	labels  []string
	gamma   float64
	means   []float64
	columns map[int][]float64
}

// New returns the oracle for row-major values. With labels, the kernel is per label.
func New[T float32 | float64](values []T, dims int, labels []string, gamma float64) *Oracle {
	o := &Oracle{labels: labels, gamma: gamma, columns: map[int][]float64{}}
	for row := range slices.Chunk(values, dims) {
		x := make([]float64, dims)
		for j, v := range row {
			x[j] = float64(v)
		}
		o.rows = append(o.rows, x)
	}
	n := len(o.rows)
	o.means = make([]float64, n)
	for i := range n {
		o.means[i] += 1 / float64(n)
		for j := range i {
			k := o.kernel(i, j) / float64(n)
			o.means[i], o.means[j] = o.means[i]+k, o.means[j]+k
		}
	}
	return o
}

// Distance is the Euclidean distance between two rows.
func (o *Oracle) Distance(i, j int) float64 {
	var sum float64
	for d, v := range o.rows[i] {
		sum += (v - o.rows[j][d]) * (v - o.rows[j][d])
	}
	return math.Sqrt(sum)
}

func (o *Oracle) kernel(i, j int) float64 {
	if o.labels != nil && o.labels[i] != o.labels[j] {
		return 0
	}
	d := o.Distance(i, j)
	return math.Exp(-o.gamma * d * d)
}

func (o *Oracle) column(i int) []float64 {
	if o.columns[i] == nil {
		o.columns[i] = make([]float64, len(o.rows))
		for j := range o.rows {
			o.columns[i][j] = o.kernel(i, j)
		}
	}
	return o.columns[i]
}

func (o *Oracle) sums(set []int) []float64 {
	sums := make([]float64, len(o.rows))
	for _, i := range set {
		floats.Add(sums, o.column(i))
	}
	return sums
}

// MMD2 is the squared discrepancy between the set and all rows.
func (o *Oracle) MMD2(set []int) float64 {
	m, sums := float64(len(set)), o.sums(set)
	mmd2 := floats.Sum(o.means) / float64(len(o.rows))
	for _, i := range set {
		mmd2 += sums[i]/(m*m) - 2*o.means[i]/m
	}
	return mmd2
}

// Witness is the witness function of the set, at every row.
func (o *Oracle) Witness(set []int) []float64 {
	return floats.AddScaledTo(make([]float64, len(o.rows)), o.means, -1/float64(len(set)), o.sums(set))
}

// PrototypeScores scores each row as the next prototype. The chosen get -Inf.
func (o *Oracle) PrototypeScores(chosen []int) []float64 {
	scores := floats.ScaleTo(make([]float64, len(o.rows)), float64(len(chosen)+1), o.means)
	floats.Sub(scores, o.sums(chosen))
	return exclude(scores, chosen)
}

// Rule says how criticisms are picked, in the spec's terms.
type Rule struct {
	Regularizer string
	Weight      float64
	Under       bool
}

// CriticismScores scores each row as the next criticism. The chosen get -Inf.
func (o *Oracle) CriticismScores(prototypes, chosen []int, rule Rule) []float64 {
	all := slices.Concat(prototypes, chosen)
	scores := o.Witness(prototypes)
	if rule.Regularizer == "iterative" {
		scores = o.Witness(all)
	}
	for j := range scores {
		if !rule.Under {
			scores[j] = math.Abs(scores[j])
		}
	}
	if rule.Regularizer == "logdet" && len(chosen) > 0 {
		for j, remainder := range o.remainders(chosen) {
			scores[j] += rule.Weight * math.Log(max(remainder, 1e-300))
		}
	}
	return exclude(scores, all)
}

// remainders is 1 - k_Cjᵀ K_CC⁻¹ k_Cj for each row j.
func (o *Oracle) remainders(chosen []int) []float64 {
	gram, columns := mat.NewDense(len(chosen), len(chosen), nil), mat.NewDense(len(chosen), len(o.rows), nil)
	for a, i := range chosen {
		columns.SetRow(a, o.column(i))
		for b, j := range chosen {
			gram.Set(a, b, o.column(i)[j])
		}
	}
	var solved mat.Dense
	if err := solved.Solve(gram, columns); err != nil {
		panic("oracle: the criticisms repeat a vector: " + err.Error())
	}
	remainders := make([]float64, len(o.rows))
	for j := range remainders {
		remainders[j] = 1 - mat.Dot(columns.ColView(j), solved.ColView(j))
	}
	return remainders
}

func exclude(scores []float64, rows []int) []float64 {
	for _, i := range rows {
		scores[i] = math.Inf(-1)
	}
	return scores
}

// Select returns the greedy picks. Ties go to the lowest row.
func (o *Oracle) Select(prototypeCount, criticismCount int, rule Rule) (prototypes, criticisms []int) {
	for range prototypeCount {
		prototypes = append(prototypes, floats.MaxIdx(o.PrototypeScores(prototypes)))
	}
	for range criticismCount {
		criticisms = append(criticisms, floats.MaxIdx(o.CriticismScores(prototypes, criticisms, rule)))
	}
	return prototypes, criticisms
}

// Regret follows another's picks, and returns the most by which one scored
// below the best at its turn. A repeated pick makes it infinite.
func (o *Oracle) Regret(prototypes, criticisms []int, rule Rule) (regret float64) {
	for t, pick := range prototypes {
		scores := o.PrototypeScores(prototypes[:t])
		regret = max(regret, floats.Max(scores)-scores[pick])
	}
	for t, pick := range criticisms {
		scores := o.CriticismScores(prototypes, criticisms[:t], rule)
		regret = max(regret, floats.Max(scores)-scores[pick])
	}
	return regret
}
