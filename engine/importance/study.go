package importance

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/sampler"
)

// A Sampler estimates the conditional laws that the conditional and local tests draw from.
type Sampler string

// The samplers, which package sampler describes.
const (
	Adjusted Sampler = "adjusted"
	KDE      Sampler = "kde" // as published; it errs often on correlated concepts
)

// Settings say how a study tests. A field left at zero takes its default.
type Settings struct {
	// Alpha is the level of each test and the false discovery rate of each family. The default is 0.05.
	Alpha float64
	// MaxSteps is the most bets in one game. The default is 400.
	MaxSteps int
	// Repeats is the number of games on each concept. The default is 10.
	Repeats int
	// Bettor is [betting.Mixture] by default.
	Bettor betting.Bettor
	// Kernel is [betting.RBF] by default.
	Kernel betting.Kernel
	// FDR is [betting.EBH] by default.
	FDR betting.FDR
	// Sampler is [Adjusted] by default.
	Sampler Sampler
	// Neff is the sampler's effective sample size, if not its own default.
	Neff float64
	// Seed determines every random choice. Each game derives its own stream from
	// the seed and from what it tests, so the order of the work changes nothing.
	Seed uint64
}

func (s Settings) resolve(concepts int) (Settings, betting.Rules, error) {
	rules, err := betting.Rules{Alpha: s.Alpha, MaxSteps: s.MaxSteps, Family: concepts, Bettor: s.Bettor, Kernel: s.Kernel}.Resolve()
	s.Repeats, s.FDR, s.Sampler = cmp.Or(s.Repeats, 10), cmp.Or(s.FDR, betting.EBH), cmp.Or(s.Sampler, Adjusted)
	switch {
	case err != nil:
	case s.Repeats < 0 || !(s.Neff >= 0):
		err = fmt.Errorf("importance: %d repeats and a neff of %v, want neither negative", s.Repeats, s.Neff)
	case s.Sampler != Adjusted && s.Sampler != KDE:
		err = fmt.Errorf("importance: unknown sampler %q, want %q or %q", s.Sampler, Adjusted, KDE)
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
	table   *sampler.Table
}

// New starts a study of concepts, each a column of one length. Their units do not matter.
func New(concepts [][]float64, settings Settings) (*Study, error) {
	if len(concepts) == 0 || len(concepts[0]) == 0 {
		return nil, errors.New("importance: a study needs a concept and a row")
	}
	settings, rules, err := settings.resolve(len(concepts))
	if err != nil {
		return nil, err
	}
	s := &Study{settings: settings, rules: rules, rows: len(concepts[0]), place: make([]int, len(concepts))}
	for j, column := range concepts {
		v, err := s.standardise(column)
		if err != nil {
			return nil, fmt.Errorf("importance: concept %d %w", j, err)
		}
		s.place[j] = -1
		if !v.constant() {
			s.place[j] = len(s.columns)
			s.columns = append(s.columns, v.values)
		}
	}
	if len(s.columns) > 0 {
		s.table, err = sampler.NewTable(s.columns)
	}
	return s, err
}

// A variable is a standardised column, with what undoes that.
type variable struct {
	values   []float64
	mean, sd float64
}

func (v variable) constant() bool { return v.sd == 0 }

func (s *Study) standardise(column []float64) (variable, error) {
	if len(column) != s.rows {
		return variable{}, fmt.Errorf("has %d rows, want %d", len(column), s.rows)
	}
	low, high := column[0], column[0]
	for i, x := range column {
		if !(math.Abs(x) <= 1e300) {
			return variable{}, fmt.Errorf("is %v in row %d", x, i)
		}
		low, high = min(low, x), max(high, x)
	}
	if low == high {
		return variable{mean: low}, nil
	}
	// Going through [0, 1] keeps the squares of very small or large values in range.
	values := make([]float64, s.rows)
	var mean, variance float64
	for i, x := range column {
		values[i] = (x - low) / (high - low)
		mean += values[i]
	}
	mean /= float64(s.rows)
	for _, x := range values {
		variance += (x - mean) * (x - mean)
	}
	sd := math.Sqrt(variance / float64(s.rows))
	for i, x := range values {
		values[i] = (x - mean) / sd
	}
	return variable{values, low + mean*(high-low), sd * (high - low)}, nil
}

// stream returns the random numbers for one purpose.
func (s *Study) stream(identity ...any) *rand.Rand {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %#v", s.settings.Seed, identity))
	return rand.New(rand.NewPCG(binary.LittleEndian.Uint64(sum[:]), binary.LittleEndian.Uint64(sum[8:])))
}

// point returns the concepts of a row, among the columns of a table.
func point(table *sampler.Table, columns [][]float64, row int) *sampler.Point {
	values := make([]float64, len(columns))
	for j, column := range columns {
		values[j] = column[row]
	}
	return table.At(values)
}

// subset draws up to size columns other than the excluded ones.
func (s *Study) subset(size int, rng *rand.Rand, excluded ...int) []int {
	pool := slices.DeleteFunc(rng.Perm(len(s.columns)), func(j int) bool { return slices.Contains(excluded, j) })
	return pool[:min(size, len(pool))]
}
