// Package rowtable is the step that joins the other steps' columns to the rows'
// numbers, ids, labels and segments, and writes them as the per-row table.
package rowtable

import (
	"context"
	"encoding/json"
	"slices"
	"sort"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/columns"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var (
	tableTask  = dataset.Define("table", writeFile)
	verifyTask = task.Define("verify", verifyFiles)
)

const (
	// A file of the table has at most so many rows, and about so many bytes of their text.
	fileRows, fileText = 1 << 18, 16 << 20
	// encoderBytes is the Parquet writer's memory, beside the text of a row group.
	encoderBytes = 8 << 20
	// valueBytes is about what the steps' columns take of a compressed line.
	valueBytes = 24
)

// An Outcome is the table, as yet in scratch, and some of its lines.
type Outcome struct {
	Table audit.Table
	Lines map[int64]Line // by row number
}

// A Line is one row of the table.
type Line struct {
	Position int64 // in the dataset

	columns []parquet.Field
	values  []byte
}

// Decode sets those fields of a struct whose JSON names are columns. A null leaves its field as it is.
func (l Line) Decode(to any) error {
	var values []json.RawMessage
	if err := json.Unmarshal(l.values, &values); err != nil {
		return err
	}
	members := make([]string, len(values))
	for c, value := range values {
		members[c] = `"` + l.columns[c].Name() + `":` + string(value) // the names are our own
	}
	return json.Unmarshal([]byte("{"+strings.Join(members, ",")+"}"), to)
}

// Cost states what the stage "table" takes. The steps count the reading of their own columns.
func Cost(size dataset.Size) task.Cost {
	rows, lineBytes := max(1, min(size.Rows, max(rowsInFile(size), int64(size.ShardRows)))), valueBytes+(size.Text+size.Roles)/2
	files := int((size.Rows-1)/rows + 1)
	c := task.Cost{Stage: "table", Remedy: "set findings: false", Tasks: files, Rounds: 1, Scratch: lineBytes * size.Rows}
	c.Task = 2*rows*(lineBytes+size.Text+size.Roles) + size.Names() + min(encoderBytes, 1<<20+128*size.Rows) + 256*int64(size.ShardRows)
	c.Records, c.Moved = size.Rows, (2*lineBytes+size.Text)*size.Rows
	c.Requests = 4*files + size.Shards*int(min(size.Text, 1))
	return c
}

func rowsInFile(size dataset.Size) int64 { return min(fileRows, fileText/max(size.Text+size.Roles, 1)) }

// Run writes the table, and returns the lines of the wanted rows.
func Run(ctx context.Context, r *task.Runner, in *ingest.Outcome, segment dataset.Text, sets []columns.Set, wanted []int64) (out Outcome, err error) {
	r.Begin("table")
	d := in.Dataset
	wanted = slices.Compact(slices.Sorted(slices.Values(wanted)))
	var files []file
	for _, shards := range d.Stretches(rowsInFile(in.Size)) {
		n := sort.Search(len(wanted), func(i int) bool { return d.ShardOfRow(wanted[i]) >= shards.To })
		f := file{Key: d.Key, Shards: shards, Segment: segment, Wanted: wanted[:n]}
		for _, set := range sets {
			f.Sets = append(f.Sets, set.Slice(shards.From, shards.To))
		}
		files, wanted = append(files, f), wanted[n:]
	}
	var pieces []task.Piece
	fields := files[0].schema().Fields()
	out = Outcome{audit.Table{From: r.Scratch}, map[int64]Line{}}
	if err := tableTask.Collect(ctx, r, files, func(_ int, w written) {
		pieces, out.Table.Parts = append(pieces, w.File), append(out.Table.Parts, audit.File{Key: w.File.Key, Size: w.File.Size, Sum: audit.Checksum(w.File.Sum)})
		for row, l := range w.Lines {
			out.Lines[row] = Line{l.Position, fields, l.Values}
		}
	}); err != nil {
		return out, err
	}
	return out, verifyTask.Round(ctx, r, d.Homes(), func(owned []int) (in verifying) {
		for _, part := range owned { // any worker can read any file, so the parts only share them out
			for i := part; i < len(pieces); i += len(d.Parts) {
				in.Files = append(in.Files, pieces[i])
			}
		}
		return in
	}, func(bool) {})
}

type verifying struct{ Files []task.Piece }

func (verifying) String() string { return "of the table" }

// verifyFiles checks the files against their sums, since publishing does not read them.
func verifyFiles(ctx context.Context, env *task.Env, in verifying) (bool, error) {
	return true, task.EachPiece(ctx, env.Scratch, in.Files, func(int, []byte) {})
}
