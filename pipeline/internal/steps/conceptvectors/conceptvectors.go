// Package conceptvectors reads the concepts or the classes of an audit, and measures rows
// of the data against them.
package conceptvectors

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/table"
)

// maxValues bounds a bank of vectors, which is held whole.
const maxValues = 1 << 24

// A Bank is a list of named vectors, then of columns of the data, and then of words.
type Bank struct {
	Names []string
	// Identity changes whenever the measurements would.
	Identity []string

	Vectors []task.Floats // of unit length
	Columns []int         // indices into a batch's columns
	// Categories are the members whose columns hold text.
	Categories []int
	// Marks has, for each row that is measured, a bit for each of the words that its text has.
	Marks map[int64]uint64
}

// Open reads the bank that a spec gives under key, for a table that reads the
// named columns. It refuses one of more than limit members.
func Open(ctx context.Context, key string, source spec.Bank, data *table.Table, columns []string, limit int) (b *Bank, err error) {
	if len(source.Columns) > limit {
		return nil, task.Refuse(key+".columns", "names %d columns, and the limit is %d", len(source.Columns), limit)
	}
	if b = new(Bank); source.Path != "" {
		if b, err = openVectors(ctx, key, source, data.Schema().Dims, limit-len(source.Columns)); err != nil {
			return nil, err
		}
	}
	for _, name := range source.Columns {
		c := slices.Index(columns, name)
		if data.Categorical()[c] {
			b.Categories = append(b.Categories, len(b.Names))
		}
		b.Names, b.Identity, b.Columns = append(b.Names, name), append(b.Identity, name), append(b.Columns, c)
	}
	seen := make(map[string]bool, len(b.Names))
	for _, name := range b.Names {
		if seen[name] {
			return nil, task.Refuse(key, "has the name %q twice; give each vector a name of its own", name)
		}
		seen[name] = true
	}
	return b, nil
}

func openVectors(ctx context.Context, key string, source spec.Bank, dims, limit int) (*Bank, error) {
	t, err := table.Open(ctx, source.Path, table.Options{NonZero: true})
	if err != nil {
		return nil, refusal(key, err)
	}
	if width := t.Schema().Dims; width != dims {
		return nil, task.Refuse(key+".path", "%s has vectors of width %d, but the data's have width %d; embed both with the same model", source.Path, width, dims)
	}
	limit = min(limit, maxValues/dims)
	b := &Bank{Identity: []string{t.Identity()}}
	for batch, err := range t.Scan(ctx) {
		if err != nil {
			return nil, refusal(key, err)
		}
		if len(b.Vectors)+len(batch.Rows) > limit {
			return nil, task.Refuse(key+".path", "%s has more than %d vectors, which is the limit", source.Path, limit)
		}
		for i := range batch.Rows {
			b.Vectors = append(b.Vectors, unit(make([]float64, dims), batch, i))
			b.Names = append(b.Names, ID(batch, i))
		}
	}
	if source.Names != "" {
		if b.Names, err = table.Names(ctx, source.Names); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		if len(b.Names) != len(b.Vectors) {
			return nil, task.Refuse(key+".names", "%s has %d names, but %s has %d vectors", source.Names, len(b.Names), source.Path, len(b.Vectors))
		}
	}
	return b, nil
}

// refusal replaces advice that names the settings under `data`, which do not apply to a bank.
func refusal(key string, err error) error {
	if bad, ok := errors.AsType[*table.Error](err); ok && strings.Contains(bad.Advice, "data.") {
		bad.Advice = "give one vector in each row and nothing else, as numpy.save writes a matrix"
	}
	return fmt.Errorf("%s: %w", key, err)
}

// ID returns the id of a batch's ith row, which is its number if the table has no ids.
func ID(batch *table.Batch, i int) string {
	if batch.IDs != nil {
		return batch.IDs[i]
	}
	return strconv.FormatInt(batch.Rows[i], 10)
}

// unit sets v to a batch's ith vector, scaled to unit length.
func unit(v []float64, batch *table.Batch, i int) []float64 {
	if batch.Float64 != nil {
		copy(v, batch.Float64[i*len(v):])
	} else {
		for k, x := range batch.Float32[i*len(v):][:len(v)] {
			v[k] = float64(x)
		}
	}
	length := floats.Norm(v, 2)
	for k := range v {
		v[k] /= length
	}
	return v
}

// With returns the bank with only some of its vectors, and with words.
func (b *Bank) With(vectors []int, words []string) *Bank {
	with := &Bank{Identity: b.Identity, Columns: b.Columns}
	for _, j := range vectors {
		with.Names, with.Vectors = append(with.Names, b.Names[j]), append(with.Vectors, b.Vectors[j])
	}
	for _, j := range b.Categories {
		with.Categories = append(with.Categories, j-len(b.Vectors)+len(vectors))
	}
	with.Names = slices.Concat(with.Names, b.Names[len(b.Vectors):], words)
	with.Identity = slices.Concat(with.Identity, with.Names)
	return with
}

// Size returns the bytes that the bank takes.
func (b *Bank) Size() int64 {
	if b.Vectors == nil {
		return 0
	}
	return 8 * int64(len(b.Vectors)*len(b.Vectors[0]))
}

// All returns the index of every member.
func (b *Bank) All() []int {
	all := make([]int, len(b.Names))
	for j := range all {
		all[j] = j
	}
	return all
}

// Measure appends to out[c] the values of member members[c] in rows lo to hi-1 of a
// batch: the cosines with its vector, its column, or the [Code] of each text in that.
// Members must be ascending. With a softmax scale above 0, cosines become probabilities over all the vectors.
func (b *Bank) Measure(out [][]float64, members []int, softmaxScale float64, batch *table.Batch, lo, hi int) {
	vectors, _ := slices.BinarySearch(members, len(b.Vectors))
	for c, j := range members {
		out[c] = slices.Grow(out[c], hi-lo)
		switch {
		case c < vectors:
		case j >= len(b.Vectors)+len(b.Columns):
			for _, row := range batch.Rows[lo:hi] {
				out[c] = append(out[c], float64(b.Marks[row]>>(j-len(b.Vectors)-len(b.Columns))&1))
			}
		case slices.Contains(b.Categories, j):
			for _, text := range b.Texts(j, batch)[lo:hi] {
				out[c] = append(out[c], Code(text))
			}
		default:
			out[c] = append(out[c], batch.Columns[b.Columns[j-len(b.Vectors)]][lo:hi]...)
		}
	}
	const block = 16 // rows that share a pass over the bank
	for from := lo; from < hi && vectors > 0; from += block {
		for _, values := range b.scores(members[:vectors], softmaxScale, batch, from, min(from+block, hi)) {
			for c, j := range members[:vectors] {
				out[c] = append(out[c], values[j])
			}
		}
	}
}

// Texts returns a batch's values of a member that is a category.
func (b *Bank) Texts(member int, batch *table.Batch) []string {
	return batch.Categories[b.Columns[member-len(b.Vectors)]]
}

// Code returns a whole number that stands for a text. It is a hash, so workers need not agree on a list.
func Code(text string) float64 { return float64(xxh3.HashString(text) >> 11) }

// scores returns, for each row, a value for each of the bank's members, of which
// at least those asked for are set.
func (b *Bank) scores(members []int, softmaxScale float64, batch *table.Batch, lo, hi int) [][]float64 {
	if softmaxScale > 0 {
		members = b.All()[:len(b.Vectors)]
	}
	rows, scores := make([][]float64, hi-lo), make([][]float64, hi-lo)
	for i := range rows {
		rows[i], scores[i] = unit(make([]float64, len(b.Vectors[0])), batch, lo+i), make([]float64, len(b.Vectors))
	}
	for _, j := range members {
		for i, row := range rows {
			scores[i][j] = floats.Dot(row, b.Vectors[j])
		}
	}
	if softmaxScale > 0 {
		for _, row := range scores {
			floats.Scale(softmaxScale, row)
			total := floats.LogSumExp(row)
			for j, logit := range row {
				row[j] = math.Exp(logit - total)
			}
		}
	}
	return scores
}
