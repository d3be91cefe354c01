package drift_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"

	"github.com/embaudit/embaudit/engine/drift"
	"github.com/embaudit/embaudit/engine/gram"
)

func Example() {
	// Yesterday's points lie around 0. Today a quarter of them lie around 10.
	rng := rand.New(rand.NewPCG(1, 2))
	yesterday, today := gram.Matrix{Dims: 1}, gram.Matrix{Dims: 1}
	for i := range 400 {
		yesterday.Data = append(yesterday.Data, float32(rng.NormFloat64()))
		today.Data = append(today.Data, float32(rng.NormFloat64()))
		if i%4 == 0 {
			today.Data[i] += 10
		}
	}

	ctx, kernel := context.Background(), gram.Kernel{Gamma: 0.5}
	outcome, err := drift.Test(ctx, kernel, today, yesterday, 0.01, rng)
	if err != nil {
		log.Fatal(err)
	}
	d, err := drift.Measure(ctx, kernel, today, yesterday)
	if err != nil {
		log.Fatal(err)
	}
	newest := slices.Index(d.WitnessX, slices.Max(d.WitnessX))
	fmt.Println("drift:", outcome.Rejected)
	fmt.Printf("MMD²: %.1f\n", d.MMD2)
	fmt.Printf("new rows near: %.0f\n", today.Data[newest])
	// Output:
	// drift: true
	// MMD²: 0.1
	// new rows near: 10
}
