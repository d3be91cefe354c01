package importance

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/embaudit/embaudit/engine/betting"
)

// A Sampler is a way to hold other concepts fixed, in the conditional and local tests.
type Sampler string

// The samplers.
const (
	// Residual bets on every row, on what regressions with learnt features leave of
	// the concept and the score. It is the more powerful and errs less, and it alone
	// gives intervals and takes categorical concepts and groups.
	Residual Sampler = "residual"
	// KDE is the published sampler. It errs often on correlated concepts.
	KDE Sampler = "kde"
)

// Settings say how a study tests. A field left at zero takes its default.
type Settings struct {
	// Alpha is the level of each test and the false discovery rate of each family. The default is 0.05.
	Alpha float64
	// MaxSteps is the most bets in one game on draws. The default is 400.
	MaxSteps int
	// Repeats is the number of games on each concept. The default is 10. The
	// conditional and local tests of [Residual] are a single game, on all rows.
	Repeats int
	// Bettor is [betting.Mixture] by default.
	Bettor betting.Bettor
	// Kernel is [betting.RBF] by default.
	Kernel betting.Kernel
	// FDR is [betting.EBH] by default.
	FDR betting.FDR
	// Sampler is [Residual] by default.
	Sampler Sampler
	// Neff is the sampler's effective sample size, if not its own default.
	Neff float64
	// ManyScores says that the study will be asked about several scores. Among over 32 other concepts, the conditional
	// test of [Residual] then learns each concept once for all of them, which is several times as fast.
	ManyScores bool
	// Seed determines every random choice. Each game derives its own stream from
	// the seed and from what it tests, so the order of the work changes nothing.
	Seed uint64
}

func (s Settings) resolve(concepts int) (Settings, betting.Rules, error) {
	rules, err := betting.Rules{Alpha: s.Alpha, MaxSteps: s.MaxSteps, Family: concepts, Bettor: s.Bettor, Kernel: s.Kernel}.Resolve()
	s.Repeats, s.FDR, s.Sampler = cmp.Or(s.Repeats, 10), cmp.Or(s.FDR, betting.EBH), cmp.Or(s.Sampler, Residual)
	switch {
	case err != nil:
	case s.Repeats < 0 || !(s.Neff >= 0):
		err = fmt.Errorf("importance: %d repeats and a neff of %v, want neither negative", s.Repeats, s.Neff)
	case s.Sampler != Residual && s.Sampler != KDE:
		err = fmt.Errorf("importance: unknown sampler %q, want %q or %q", s.Sampler, Residual, KDE)
	default:
		_, err = betting.Decide(nil, rules.Alpha, s.FDR)
	}
	return s, rules, err
}

// A Study tests the concepts of one table. It is safe for concurrent use.
type Study struct {
	settings Settings
	rules    betting.Rules
	rows     int
	// Constant concepts take no part. place gives each concept's index among the
	// columns, which are the standardised others, or -1.
	place   []int
	columns [][]float64
	// Under [Residual] the columns have only the rows that games on draws use, and this has all.
	residual *residualTable
}

// A Table holds the concepts of some rows.
type Table struct {
	// Concepts are columns of one length. Their units do not matter.
	Concepts [][]float64
	// Levels makes a concept categorical, by its place in Concepts. It names the
	// levels, and the concept's values are indices into those names.
	Levels map[int][]string
	// Groups, unless nil, has a value for each row. Rows with the same value, such as
	// those of one user, are not taken as independent.
	Groups []uint64
	// Strata, unless nil, has a value for each row, such as its label. Rows that follow one another
	// and are alike count as dependent, unless that is only because they are sorted by this.
	Strata []uint64
}

// New starts a study of concepts, each a column of one length. Their units do not matter.
func New(concepts [][]float64, settings Settings) (*Study, error) {
	return NewFrom(Table{Concepts: concepts}, settings)
}

// NewFrom starts a study of a table. Levels and groups need the sampler [Residual],
// which also counts the copies of a row once, and keeps the concepts' slices: they must not change.
func NewFrom(t Table, settings Settings) (*Study, error) {
	if len(t.Concepts) == 0 || len(t.Concepts[0]) == 0 {
		return nil, errors.New("importance: a study needs a concept and a row")
	}
	settings, rules, err := settings.resolve(len(t.Concepts))
	if err != nil {
		return nil, err
	}
	s := &Study{settings: settings, rules: rules, rows: len(t.Concepts[0]), place: slices.Repeat([]int{-1}, len(t.Concepts))}
	if err := s.checkTable(t); err != nil {
		return nil, err
	}
	if settings.Sampler == Residual {
		s.prepareResidual(t)
		return s, nil
	}
	for j, column := range t.Concepts {
		if v := standardise(column); !v.constant() {
			s.place[j], s.columns = len(s.columns), append(s.columns, v.values)
		}
	}
	return s, nil
}

func (s *Study) checkTable(t Table) error {
	for j, column := range t.Concepts {
		if err := s.check(column); err != nil {
			return fmt.Errorf("importance: concept %d %w", j, err)
		}
	}
	if s.settings.Sampler != Residual && (len(t.Levels) > 0 || t.Groups != nil) {
		return fmt.Errorf("importance: levels and groups need the sampler %q", Residual)
	}
	if t.Groups != nil && len(t.Groups) != s.rows {
		return fmt.Errorf("importance: groups for %d rows, want %d", len(t.Groups), s.rows)
	}
	if t.Strata != nil && len(t.Strata) != s.rows {
		return fmt.Errorf("importance: strata for %d rows, want %d", len(t.Strata), s.rows)
	}
	for _, j := range slices.Sorted(maps.Keys(t.Levels)) {
		if j < 0 || j >= len(t.Concepts) {
			return fmt.Errorf("importance: levels for concept %d, but there are %d concepts", j, len(t.Concepts))
		}
		for i, x := range t.Concepts[j] {
			if x < 0 || x >= float64(len(t.Levels[j])) || x != math.Trunc(x) {
				return fmt.Errorf("importance: concept %d is %v in row %d, want the index of one of its %d levels", j, x, i, len(t.Levels[j]))
			}
		}
	}
	return nil
}

func (s *Study) check(column []float64) error {
	if len(column) != s.rows {
		return fmt.Errorf("has %d rows, want %d", len(column), s.rows)
	}
	for i, x := range column {
		if !(math.Abs(x) <= 1e300) {
			return fmt.Errorf("is %v in row %d", x, i)
		}
	}
	return nil
}

// A variable is a standardised column, with what undoes that.
type variable struct {
	values   []float64
	mean, sd float64
}

func (v variable) constant() bool { return v.sd == 0 }

func standardise(column []float64) variable {
	low, high := slices.Min(column), slices.Max(column)
	if low == high {
		return variable{values: make([]float64, len(column)), mean: low}
	}
	// Going through [0, 1] keeps the squares of very small or large values in range.
	values := make([]float64, len(column))
	var mean, variance float64
	for i, x := range column {
		values[i] = (x - low) / (high - low)
		mean += values[i]
	}
	mean /= float64(len(column))
	for _, x := range values {
		variance += (x - mean) * (x - mean)
	}
	sd := math.Sqrt(variance / float64(len(column)))
	for i, x := range values {
		values[i] = (x - mean) / sd
	}
	return variable{values, low + mean*(high-low), sd * (high - low)}
}

// stream returns the random numbers for one purpose.
func (s *Study) stream(identity ...any) *rand.Rand {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %#v", s.settings.Seed, identity))
	return rand.New(rand.NewPCG(binary.LittleEndian.Uint64(sum[:]), binary.LittleEndian.Uint64(sum[8:])))
}

// subset draws up to size columns other than the excluded ones.
func (s *Study) subset(size int, rng *rand.Rand, excluded ...int) []int {
	pool := slices.DeleteFunc(rng.Perm(len(s.columns)), func(j int) bool { return slices.Contains(excluded, j) })
	return pool[:min(size, len(pool))]
}
