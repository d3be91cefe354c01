package pipeline_test

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/engine/drift"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task/tasktest"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
	"github.com/embaudit/embaudit/storage/table"
)

func (s *schedule) pets() *shard.Rows {
	t, err := table.Open(s.Context(), testenv.Shared(s, "pets/images.npy"), table.Options{Metadata: testenv.Shared(s, "pets/images.csv")})
	s.must(err)
	pets := &shard.Rows{Dims: t.Schema().Dims}
	for batch, err := range t.Scan(s.Context()) {
		s.must(err)
		pets.Append(&shard.Rows{Numbers: batch.Rows, IDs: batch.IDs, Labels: batch.Labels, Vectors: batch.Float32, Dims: pets.Dims}, 0, len(batch.Rows))
	}
	return pets
}

// sample returns the drift sample that an audit of the given rows keeps.
func (s *schedule) sample(rows gram.Matrix) gram.Matrix {
	testenv.WriteNPY(s, s.spec.Data.Path, rows.Data, rows.Dims)
	plan, err := ingest.NewPlan(s.Context(), s.spec)
	s.must(err)
	runner := tasktest.NewRunner(s, plan.Cost(plan.Size()))
	defer func() { s.must(os.RemoveAll(runner.Scratch.Location(""))) }()
	ingested, err := plan.Run(s.Context(), runner)
	s.must(err)
	return gram.Matrix{Data: ingested.Sample.Vectors, Dims: rows.Dims}
}

// TestDriftRaisesFewFalseAlarms plays the game alone: whole audits would add only time.
func TestDriftRaisesFewFalseAlarms(t *testing.T) {
	testenv.Slow(t)
	const pairs, alpha, most = 200, 0.05, 16 // 5% and two standard errors
	pets := newSchedule(t).pets()
	// A half is smaller than a sample, so ingest matters only where there are copies.
	whole := func(rows []int) gram.Matrix {
		m := gram.Matrix{Data: make([]float32, 0, len(rows)*pets.Dims), Dims: pets.Dims}
		for _, i := range rows {
			m.Data = append(m.Data, pets.Vector(i)...)
		}
		return m
	}
	// A few rows get many copies, which is what fools a test that counts them.
	repeated := func(s *schedule, rows []int) gram.Matrix {
		return s.sample(whole(slices.Concat(rows, slices.Repeat(rows[:10], 50))))
	}
	type pair = func(s *schedule, a, b []int) (baseline, tonight gram.Matrix)
	for name, pair := range map[string]pair{
		"random halves":   func(_ *schedule, a, b []int) (_, _ gram.Matrix) { return whole(a), whole(b) },
		"duplicated rows": func(s *schedule, a, b []int) (_, _ gram.Matrix) { return repeated(s, a), repeated(s, b) },
		"1% are new": func(_ *schedule, a, b []int) (_, _ gram.Matrix) {
			return whole(a), whole(slices.Concat(a, b[:len(a)/100]))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, alarms := newSchedule(t, "summary=false", "data.metadata="), 0
			var kernel gram.Kernel
			for seed := range uint64(pairs) {
				rng := rand.New(rand.NewPCG(seed, 0))
				rows := rng.Perm(pets.Len())
				baseline, tonight := pair(s, rows[:len(rows)/2], rows[len(rows)/2:])
				if seed == 0 {
					kernel.Gamma, _ = gram.MedianGamma(baseline.Slice(0, 1000))
				}
				game, err := drift.Test(t.Context(), kernel, tonight, baseline, alpha, rng)
				s.must(err)
				if len(game.Wealth) == 0 {
					t.Fatal("no bet was played")
				}
				if game.Rejected {
					alarms++
				}
			}
			if t.Logf("%d alarms in %d pairs", alarms, pairs); alarms > most {
				t.Errorf("want at most %d", most)
			}
		})
	}
}

func TestCatsGoFromAThirdToTwoThirds(t *testing.T) {
	pets := newSchedule(t).pets()
	var cats, dogs []int
	for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(pets.Len()) {
		if pets.Labels[i] == "cat" {
			cats = append(cats, i)
		} else {
			dogs = append(dogs, i)
		}
	}
	for name, c := range map[string]struct {
		tonight    []int
		cats, dogs int // shown as having come, and gone
	}{
		"new rows":      {slices.Concat(cats[300:900], dogs[600:900]), 12, 12},
		"appended cats": {slices.Concat(dogs[:600], cats[:1200]), 12, 0},
		"deleted dogs":  {slices.Concat(dogs[:150], cats[:300]), 0, 12},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSchedule(t, "summary=false", "drift.alpha=0.05", "gates.fail_on_drift=true")
			s.feed(pets, slices.Concat(dogs[:600], cats[:300]))
			s.expect("the first night", "waived")
			s.expect("the same file", "passed")
			s.feed(pets, c.tonight)
			d := s.expect("more cats", "failed").Result.Drift
			t.Logf("MMD² %.4f after %d bets", d.MMD2, d.Bets)
			for label, rows := range map[string][]result.DriftRow{"cat": d.Came, "dog": d.Went} {
				want := map[string]int{"cat": c.cats, "dog": c.dogs}[label]
				if len(rows) != want || slices.ContainsFunc(rows, func(row result.DriftRow) bool { return row.Label != label }) {
					t.Errorf("want %d rows of %ss, got %+v", want, label, rows)
				}
			}
		})
	}
}

func TestCatsAreNewPrototypesAmongDogs(t *testing.T) {
	s := newSchedule(t, "summary.prototypes=30")
	pets := s.pets()
	rows := rand.New(rand.NewPCG(2, 0)).Perm(pets.Len())
	s.feed(pets, slices.DeleteFunc(slices.Clone(rows[:1500]), func(i int) bool { return pets.Labels[i] == "cat" }))
	s.night()

	s.feed(pets, rows[1500:2500])
	r := s.night().Result
	fresh := map[string]int{}
	for _, p := range r.Changes.Prototypes.New {
		fresh[p.Label]++
	}
	cats := len(slices.DeleteFunc(r.Summary.Prototypes, func(p result.Prototype) bool { return p.Label != "cat" }))
	if t.Logf("new: %v, of %d cats", fresh, cats); cats == 0 || fresh["cat"] < cats-1 || fresh["dog"] > 0 {
		t.Error("want all cats but one at most, and no dog")
	}

	s.feed(pets, rows[2500:3500])
	if p := s.night().Result.Changes.Prototypes; len(p.New)+len(p.Gone) > 0 {
		t.Errorf("other rows of the same mix: %+v", p)
	}
}
