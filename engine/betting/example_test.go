package betting_test

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/embaudit/embaudit/engine/betting"
)

// A score depends on one concept through its square, which no correlation shows.
func ExampleGlobal() {
	rng := rand.New(rand.NewPCG(1, 2))
	var score, size, noise []float64
	for range 1000 {
		s := rng.NormFloat64()
		score, size, noise = append(score, s*s), append(size, s), append(noise, rng.NormFloat64())
	}

	rules := betting.Rules{Alpha: 0.05, Family: 2}
	var family []betting.Evidence
	for _, concept := range [][]float64{size, noise} {
		outcome, err := betting.Global(rules, score, concept, rng)
		if err != nil {
			log.Fatal(err)
		}
		family = append(family, betting.Pool([]betting.Outcome{outcome}))
	}
	fmt.Println(betting.Decide(family, rules.Alpha, betting.EBH))
	// Output: [{important 1} {not_shown 2}] <nil>
}

// Whiskers go with fur, but only fur moves the score. The caller knows the law of
// whiskers given fur, and so supplies an exact sampler.
func ExampleConditional() {
	rng := rand.New(rand.NewPCG(1, 2))
	whiskersGiven := func(fur float64) float64 { return fur + 0.5*rng.NormFloat64() }
	sample := func(n int) betting.Sample {
		var score, whiskers, fur []float64
		for range n {
			f := rng.NormFloat64()
			score, whiskers, fur = append(score, math.Tanh(f)), append(whiskers, whiskersGiven(f)), append(fur, f)
		}
		return betting.Sample{Y: score, Z: whiskers, Others: [][]float64{fur}}
	}

	rows, pilot := sample(401), sample(256)
	outcome, err := betting.Conditional(betting.Rules{}, rows, pilot, func(row int) float64 {
		return whiskersGiven(rows.Others[0][row])
	})
	fmt.Println(outcome.Rejected, len(outcome.Wealth), err)
	// Output: false 400 <nil>
}

// The caller's classifier runs on each draw. Stripes matter to it only where there is fur.
func ExampleLocal() {
	rng := rand.New(rand.NewPCG(1, 2))
	classify := func(fur, stripes, size float64) float64 { return 1 / (1 + math.Exp(-fur*stripes-size)) }

	for _, fur := range []float64{0, 1} {
		const stripes = 2
		with := func() float64 { return classify(fur, stripes, rng.NormFloat64()) }
		without := func() float64 { return classify(fur, rng.NormFloat64(), rng.NormFloat64()) }
		outcome, err := betting.Local(betting.Rules{}, with, without)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("stripes matter given fur = %v: %v\n", fur, outcome.Rejected)
	}
	// Output:
	// stripes matter given fur = 0: false
	// stripes matter given fur = 1: true
}

// Any statistic will do that is symmetric about 0 under the null, such as the
// difference between paired measurements.
func ExampleGame() {
	rng := rand.New(rand.NewPCG(1, 2))
	game, err := betting.NewGame(betting.Rules{Alpha: 0.01})
	if err != nil {
		log.Fatal(err)
	}
	for {
		before, after := rng.NormFloat64(), rng.NormFloat64()+0.5
		if !game.Bet(after - before) {
			break
		}
	}
	outcome, err := game.Outcome()
	fmt.Println(outcome.Rejected, outcome.EValue() >= 100, err)
	// Output: true true <nil>
}
