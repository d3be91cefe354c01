// A program in another module, which audits a slice.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
)

func main() {
	rows := critic.Rows{Vectors: gram.Matrix{Data: []float32{0, 0, 1, 0, 2, 0, 9, 9}, Dims: 2}}
	settings := critic.Settings{Kernel: gram.Kernel{Gamma: 0.1}, Prototypes: 1, UnderOnly: true}
	picked, err := critic.Select(context.Background(), rows, settings, 1, 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("prototype %d, criticism %d\n", picked.Prototypes[0].Row, picked.Criticisms[0].Row)
}
