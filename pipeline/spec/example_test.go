package spec_test

import (
	"fmt"

	"github.com/embaudit/embaudit/pipeline/spec"
)

func Example() {
	s := spec.Default()
	s.Data.Path, s.Out = "embeddings.parquet", "audit"
	s.Summary.Prototypes = new(50)
	fmt.Println(s.Validate())
	fmt.Println(s.Set("summary.gama", "0.5"))
	// Output:
	// <nil>
	// unknown key "summary.gama"; the nearest known one is summary.gamma
}
