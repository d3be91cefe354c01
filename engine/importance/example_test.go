package importance_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/embaudit/embaudit/engine/importance"
)

// The score reads a region and an income. It never reads the postcode, which only goes with the region.
func ExampleNewFrom() {
	rng := rand.New(rand.NewPCG(1, 2))
	var region, postcode, income, score []float64
	for range 5000 {
		r, money := rng.IntN(3), rng.NormFloat64()
		region, postcode, income = append(region, float64(r)), append(postcode, float64(r)+rng.NormFloat64()), append(income, money)
		score = append(score, money+[]float64{0, 0, -1}[r]+rng.NormFloat64())
	}

	table := importance.Table{Concepts: [][]float64{region, postcode, income}, Levels: map[int][]string{0: {"north", "south", "east"}}}
	study, err := importance.NewFrom(table, importance.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	findings, err := study.Ask(context.Background(), importance.Question{Test: importance.Conditional, Score: score})
	if err != nil {
		log.Fatal(err)
	}
	for j, name := range []string{"region", "postcode", "income"} {
		f := findings[j]
		fmt.Printf("%s %q %s, at most %.1f\n", name, f.Level, f.Status, max(-f.Low, f.High))
	}
	// Output:
	// region "east" important, at most 0.4
	// postcode "" not_shown, at most 0.1
	// income "" important, at most 0.8
}

// A black box looks at fur and collars. Whiskers merely go with fur, which the
// global test cannot tell and the conditional test can.
func Example() {
	rng := rand.New(rand.NewPCG(1, 2))
	classify := func(fur, collar float64) float64 { return math.Tanh(fur - collar + 0.3*rng.NormFloat64()) }
	var fur, whiskers, collar, score []float64
	for range 5000 {
		f, c := rng.NormFloat64(), float64(rng.IntN(2))
		fur, whiskers = append(fur, f), append(whiskers, f+rng.NormFloat64())
		collar, score = append(collar, c), append(score, classify(f, c))
	}

	study, err := importance.New([][]float64{fur, whiskers, collar}, importance.Settings{Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	for _, test := range []importance.Test{importance.Global, importance.Conditional} {
		findings, err := study.Ask(context.Background(), importance.Question{Test: test, Score: score})
		if err != nil {
			log.Fatal(err)
		}
		for j, name := range []string{"fur", "whiskers", "collar"} {
			fmt.Println(test, name, findings[j].Status)
		}
	}
	// Output:
	// global fur important
	// global whiskers important
	// global collar important
	// conditional fur important
	// conditional whiskers not_shown
	// conditional collar important
}
