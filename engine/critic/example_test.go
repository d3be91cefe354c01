package critic_test

import (
	"context"
	"fmt"
	"log"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
)

// Two prototypes stand for the two clusters, and the criticism is the point that
// they leave out.
func ExampleSelect() {
	points := gram.Matrix{Dims: 1, Data: []float32{-3.2, -3.1, -3, -2.9, -2.8, 1.9, 2, 2.1, 9}}
	settings := critic.Settings{Kernel: gram.Kernel{Gamma: 1}, Prototypes: 2, LogDetWeight: 1, UnderOnly: true}
	s, err := critic.Select(context.Background(), critic.Rows{Vectors: points}, settings, 1, 1)
	if err != nil {
		log.Fatal(err)
	}
	for i, p := range s.Prototypes {
		fmt.Printf("prototype %v, MMD² %.2f\n", p.Vector, s.MMD2[i])
	}
	fmt.Printf("criticism %v, witness %.2f\n", s.Criticisms[0].Vector, s.Witness[0])
	// Output:
	// prototype [-3], MMD² 0.33
	// prototype [2], MMD² 0.04
	// criticism [9], witness 0.11
}
