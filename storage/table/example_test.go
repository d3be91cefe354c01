package table_test

import (
	"context"
	"fmt"
	"log"

	"github.com/embaudit/embaudit/storage/table"
)

func Example() {
	ctx := context.Background()
	t, err := table.Open(ctx, "testdata/forms/spark_folder", table.Options{})
	if err != nil {
		log.Fatal(err)
	}
	s := t.Schema()
	fmt.Printf("%d rows of %d dimensions in column %q\n", s.Rows, s.Dims, s.Vector)

	for batch, err := range t.Scan(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(batch.Rows[0], batch.IDs[0], batch.Float32[:3])
		break
	}
	// Output:
	// 120 rows of 16 dimensions in column "embedding"
	// 0 doc-000 [0.375 1.015625 1.078125]
}

func ExampleOptions_skipBadRows() {
	ctx := context.Background()
	t, err := table.Open(ctx, "testdata/forms-bad/null_vector.parquet", table.Options{SkipBadRows: true})
	if err != nil {
		log.Fatal(err)
	}
	for batch, err := range t.Scan(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(batch.Rows[55:59])
		fmt.Println(batch.Skipped[0])
	}
	// Output:
	// [55 56 58 59]
	// testdata/forms-bad/null_vector.parquet: row 57, column "embedding": the vector is null
}
