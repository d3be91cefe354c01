package pipeline_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/spec"
)

func ExampleRun() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	table := "id,dim_0,dim_1\na,0,0\nb,1,0\nc,2,0\nd,10,0\ne,11,0\nf,12.5,0\nstray,5,30\n"
	_ = os.WriteFile(filepath.Join(dir, "rows.csv"), []byte(table), 0o600)

	s := spec.Default()
	s.Data.Path, s.Out = filepath.Join(dir, "rows.csv"), filepath.Join(dir, "audit")
	s.Summary.Prototypes, s.Summary.Criticisms, s.Summary.Gamma, s.Summary.Side = new(2), new(1), 0.1, "under"
	outcome, err := pipeline.Run(context.Background(), s, pipeline.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	summary := outcome.Result.Summary
	fmt.Println("prototypes:", summary.Prototypes[0].ID, summary.Prototypes[1].ID)
	fmt.Println("criticism:", summary.Criticisms[0].ID)
	// Output:
	// prototypes: b e
	// criticism: stray
}
