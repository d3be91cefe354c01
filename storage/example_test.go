package storage_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/embaudit/embaudit/storage"
)

func Example() {
	dir, err := os.MkdirTemp("", "audits")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	ctx := context.Background()
	store, err := storage.New(dir) // or "s3://bucket/audits"
	if err != nil {
		log.Panic(err)
	}
	if err := store.Sub("2026-01-31").Put(ctx, "result.json", []byte("{}")); err != nil {
		log.Panic(err)
	}
	objects, err := store.List(ctx, "")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(objects[0].Key, objects[0].Size)
	// Output: 2026-01-31/result.json 2
}

func ExampleJoin() {
	fmt.Println(storage.Join("s3://bucket/audits/", "", "2026-01-31", "result.json"))
	fmt.Println(storage.Join("./audits", "result.json"))
	// Output:
	// s3://bucket/audits/2026-01-31/result.json
	// audits/result.json
}

func ExampleDir() {
	fmt.Println(storage.Dir("s3://bucket/audits/today/"))
	fmt.Println(storage.Dir("s3://bucket"))
	fmt.Println(storage.Dir("vectors.npy"))
	// Output:
	// s3://bucket/audits
	// s3://bucket
	// .
}
