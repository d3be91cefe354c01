// A program in another module, which audits a file.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/spec"
)

func main() {
	if err := os.WriteFile("rows.csv", []byte("dim_0,dim_1\n0,0\n1,0\n2,0\n9,9\n"), 0o600); err != nil {
		log.Fatal(err)
	}
	s := spec.Default()
	s.Data.Path, s.Out = "rows.csv", "audit"
	s.Summary.Prototypes, s.Summary.Gamma, s.Summary.Side = new(1), 0.1, "under"
	outcome, err := pipeline.Run(context.Background(), s, pipeline.Options{})
	if err != nil {
		log.Fatal(err)
	}
	summary := outcome.Result.Summary
	fmt.Printf("prototype %d, criticism %d\n", summary.Prototypes[0].Row, summary.Criticisms[0].Row)
}
