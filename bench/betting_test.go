package bench

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/embaudit/embaudit/engine/importance"
	"github.com/embaudit/embaudit/internal/testenv"
)

// BenchmarkBetting times one test under kde in a family of 20 null concepts, each played
// for 400 steps on 10,000 rows with one core. Its ratios compare that with the two
// NumPy versions in betting.py on the same table. An operation is the whole family,
// and each side counts its fastest, which other load on the machine disturbs least.
func BenchmarkBetting(b *testing.B) {
	const concepts, rows = 20, 10_000
	rng := rand.New(rand.NewPCG(1, 1))
	values := make([]float64, (concepts+1)*rows)
	for i := range values {
		values[i] = rng.NormFloat64()
	}
	columns := slices.Collect(slices.Chunk(values, rows)) // the last is the score
	path := testenv.WriteNPY(b, filepath.Join(b.TempDir(), "columns.npy"), values, rows)

	for _, test := range []importance.Test{importance.Global, importance.Conditional, importance.Local} {
		b.Run(string(test), func(b *testing.B) {
			question := importance.Question{Test: test, Score: columns[concepts], SubsetSize: 2}
			// No game can reject at this level, so all play every step.
			study, err := importance.New(columns[:concepts], importance.Settings{Sampler: importance.KDE, Repeats: 1, Alpha: 1e-100})
			if err != nil {
				b.Fatal(err)
			}
			best := time.Duration(math.MaxInt64)
			for b.Loop() {
				start := time.Now()
				if _, err := study.Ask(b.Context(), question); err != nil {
					b.Fatal(err)
				}
				best = min(best, time.Since(start))
			}
			ours := best.Seconds() / concepts
			b.ReportMetric(1e3*ours, "ms/test")
			for version, seconds := range numpyBetting(b, path, string(test)) {
				b.ReportMetric(1e3*seconds, version+"-ms/test")
				b.ReportMetric(seconds/ours, "x-"+version)
			}
		})
	}
}

// numpyBetting returns the seconds a test takes in each NumPy version.
func numpyBetting(b *testing.B, args ...string) (seconds map[string]float64) {
	if !hasNumPy() {
		b.Log("no comparison: python3 needs NumPy, SciPy and scikit-learn")
		return nil
	}
	out, err := python(append([]string{"betting.py"}, args...)...).Output()
	if err != nil {
		b.Fatal(err)
	}
	if err := json.Unmarshal(out, &seconds); err != nil {
		b.Fatal(err)
	}
	return seconds
}
