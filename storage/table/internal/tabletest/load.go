package tabletest

import (
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/embaudit/embaudit/storage/table"
)

// Contents is a whole table, in a form that is easy to compare.
type Contents struct {
	Rows      []int64
	Embedding [][]float64
	ID, Label []string
	Columns   [][]float64
	Skipped   []int64
}

// Add appends a batch.
func (c *Contents) Add(b *table.Batch, dims int) {
	c.Rows, c.ID, c.Label = append(c.Rows, b.Rows...), append(c.ID, b.IDs...), append(c.Label, b.Labels...)
	values := slices.Clone(b.Float64)
	for _, x := range b.Float32 {
		values = append(values, float64(x))
	}
	c.Embedding = slices.AppendSeq(c.Embedding, slices.Chunk(values, max(dims, 1)))
	for i, column := range b.Columns {
		if i == len(c.Columns) {
			c.Columns = append(c.Columns, nil)
		}
		c.Columns[i] = append(c.Columns[i], column...)
	}
	for _, e := range b.Skipped {
		c.Skipped = append(c.Skipped, e.Row)
	}
}

// Load returns as much of a table as could be read.
func Load(t testing.TB, location string, opts table.Options) (c Contents, err error) {
	t.Helper()
	opened, err := table.Open(t.Context(), location, opts)
	if err != nil {
		return c, err
	}
	for b, err := range opened.Scan(t.Context()) {
		if err != nil {
			return c, err
		}
		c.Add(b, opened.Schema().Dims)
	}
	if rows := opened.Schema().Rows; rows >= 0 && rows != int64(len(c.Rows)+len(c.Skipped)) {
		t.Errorf("%s: Schema has %d rows, Scan %d and %d skipped", location, rows, len(c.Rows), len(c.Skipped))
	}
	return c, nil
}

// MustLoad is Load for a table that is sound.
func MustLoad(t testing.TB, location string, opts table.Options) Contents {
	t.Helper()
	c, err := Load(t, location, opts)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// Must returns value, or panics with err.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Same checks that got deeply equals want.
func Same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s (-want +got):\n%.2000s", what, cmp.Diff(want, got))
	}
}

// Refused checks that err is an *Error whose message has all the given parts.
func Refused(t testing.TB, err error, parts ...string) {
	t.Helper()
	fault, ok := errors.AsType[*table.Error](err)
	if !ok || fault.File == "" {
		t.Fatalf("got %v, want an *Error with a file and %q", err, parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("got %q, want it to mention %q", err, part)
		}
	}
}

// RefusedWith is refused, and returns the *Error.
func RefusedWith(t testing.TB, err error, parts ...string) *table.Error {
	t.Helper()
	Refused(t, err, parts...)
	fault, _ := errors.AsType[*table.Error](err)
	return fault
}

// Truth returns the table that every form holds, with its scores as the one column.
func Truth() Contents {
	var c struct {
		Contents
		Score []float64
	}
	if err := json.Unmarshal(Must(os.ReadFile(testdata("forms-truth.json"))), &c); err != nil {
		panic(err)
	}
	c.Columns = [][]float64{c.Score}
	for row := range c.ID {
		c.Rows = append(c.Rows, int64(row))
	}
	return c.Contents
}

// Pick returns the given rows of a table that has no gaps.
func (c Contents) Pick(rows []int64) Contents {
	picked := Contents{Rows: rows, Embedding: Pick(c.Embedding, rows), ID: Pick(c.ID, rows), Label: Pick(c.Label, rows)}
	for _, column := range c.Columns {
		picked.Columns = append(picked.Columns, Pick(column, rows))
	}
	return picked
}

// Pick returns the values at the given rows, or nil if there are no values.
func Pick[T any](values []T, rows []int64) (picked []T) {
	for i := 0; values != nil && i < len(rows); i++ {
		picked = append(picked, values[rows[i]])
	}
	return picked
}

// Fetch returns the given rows.
func Fetch(t testing.TB, opened *table.Table, rows []int64) (c Contents, err error) {
	b, err := opened.Fetch(t.Context(), rows)
	if err == nil {
		c.Add(b, opened.Schema().Dims)
	}
	return c, err
}
