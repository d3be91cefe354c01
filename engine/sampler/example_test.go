package sampler_test

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/sampler"
)

// animals returns the amounts of fur, of whiskers, which go with fur, and of a collar.
func animals(rng *rand.Rand) (fur, whiskers, collar []float64) {
	for range 5000 {
		f := rng.NormFloat64()
		fur = append(fur, f)
		whiskers = append(whiskers, 0.8*f+0.6*rng.NormFloat64())
		collar = append(collar, rng.NormFloat64())
	}
	return fur, whiskers, collar
}

// Only fur drives the score. Given fur, whiskers tell nothing more. That shows
// only if few rows count as near, so that the sampler holds fur tightly.
func ExampleSplit_KDE() {
	rng := rand.New(rand.NewPCG(1, 2))
	fur, whiskers, collar := animals(rng)
	score := make([]float64, len(fur))
	for i, f := range fur {
		score[i] = math.Tanh(f) + 0.3*rng.NormFloat64()
	}
	table, err := sampler.NewTable([][]float64{fur, whiskers, collar})
	if err != nil {
		log.Fatal(err)
	}

	split := table.Split(401, rng)
	split.SetScore(score)
	for j, name := range []string{"fur", "whiskers"} {
		trial := split.KDE(j, nil, 50, rng)
		outcome, err := betting.Conditional(betting.Rules{}, trial.Rows, trial.Pilot, trial.Draw)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(name, outcome.Rejected)
	}
	// Output:
	// fur true
	// whiskers false
}

// The sampler draws whole concept vectors, and the caller's classifier scores them.
func ExamplePoint_KDE() {
	rng := rand.New(rand.NewPCG(1, 2))
	fur, whiskers, collar := animals(rng)
	table, err := sampler.NewTable([][]float64{fur, whiskers, collar})
	if err != nil {
		log.Fatal(err)
	}
	classify := func(z []float64) float64 { return 1 / (1 + math.Exp(-z[0])) }

	point := table.At([]float64{1.5, 1, 0})
	scoreGiven := func(concepts ...int) func() float64 {
		draw := point.KDE(concepts, 0, rng)
		return func() float64 { return classify(draw()) }
	}
	for j, name := range []string{"fur", "whiskers", "collar"} {
		outcome, err := betting.Local(betting.Rules{}, scoreGiven(j), scoreGiven())
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(name, outcome.Rejected)
	}
	// Output:
	// fur true
	// whiskers true
	// collar false
}
