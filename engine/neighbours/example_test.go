package neighbours_test

import (
	"context"
	"fmt"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/neighbours"
)

func Example() {
	ctx := context.Background()
	// Label 0 lies near 0, and label 1 near 10.
	sample := neighbours.Sample{
		Vectors:   gram.Matrix{Data: []float32{0, 10, 1, 11, -1, 9, 2, 12}, Dims: 1},
		Labels:    []int32{0, 1, 0, 1, 0, 1, 0, 1},
		LabelRows: []int64{4, 4},
	}
	model, err := neighbours.Fit(ctx, sample, 8)
	if err != nil {
		panic(err)
	}
	findings, err := model.Judge(ctx, gram.Matrix{Data: []float32{0.5, 10.5, 50}, Dims: 1}, nil, []int32{0, 0, 1}, nil)
	if err != nil {
		panic(err)
	}
	for _, f := range findings {
		fmt.Println("suggested label:", f.Label, "outlier:", f.Outlier > model.Fence())
	}
	// Output:
	// suggested label: 0 outlier: false
	// suggested label: 1 outlier: false
	// suggested label: 1 outlier: true
}
