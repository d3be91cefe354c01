package findings

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"github.com/embaudit/embaudit/engine/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var (
	tableTask  = task.Define("table", writeFile)
	verifyTask = task.Define("verify", verifyFiles)
)

const (
	// A file of the table has at most so many rows, and about so many bytes of their text.
	fileRows, fileText = 1 << 18, 16 << 20
	groupRows          = 1 << 16 // in one Parquet row group
	batchRows          = 1 << 10 // given to the Parquet writer at a time
)

// A line is one row of the table. Nil is null.
type line struct {
	Row            int64    `parquet:"row,delta"`
	ID             string   `parquet:"id,plain"`
	Label          string   `parquet:"label,optional,dict"`
	Segment        string   `parquet:"segment,optional,dict"`
	Prototype      *int64   `parquet:"prototype,optional,dict"`
	Distance       *float32 `parquet:"distance,optional"`
	Witness        *float32 `parquet:"witness,optional"`
	OutlierScore   float32  `parquet:"outlier_score"`
	LabelDoubt     *float32 `parquet:"label_doubt,optional"`
	SuggestedLabel string   `parquet:"suggested_label,optional,dict"`
	CopyOf         *int64   `parquet:"copy_of,optional"`
	IsNew          *bool    `parquet:"is_new,optional"`
}

// A file is one stretch of the table: some shards in the input's order, and what is known of their rows.
type file struct {
	Dataset dataset.Key
	Shards  dataset.Stretch
	Legend  task.Ref[legend]
	Records []task.Piece
	Copies  []task.Piece // tallies, in the order of their hashes
	IsNew   []task.Piece // by shard, as in Sources
}

func (f file) String() string { return fmt.Sprint("of shards ", f.Shards) }

// A legend says what the numbers in records stand for.
type legend struct {
	Rows       int64
	Segment    int      // as in Plan
	Labels     []string // the checked ones
	Prototypes []int64  // their rows
	Mixes      bool     // whether the labels are few enough to count by prototype
	Fence      float32
	Reach      float64
	Wanted     []int64 // the rows whose lines the report may show, ascending
}

type written struct {
	File    task.Piece
	Notable notable
}

// A tableWriter turns records into lines.
type tableWriter struct {
	legend
	copies  []dataset.Tally
	notable notable
}

func writeFile(ctx context.Context, env *task.Env, in file) (out written, err error) {
	d, err := in.Dataset.Open(ctx, env)
	if err != nil {
		return out, err
	}
	w := tableWriter{notable: notable{pairs: map[pair]int64{}}}
	if w.legend, err = in.Legend.Get(ctx, env.Scratch); err != nil {
		return out, err
	}
	if w.copies, err = readValues[dataset.Tally](ctx, env, in.Copies, tallyBytes); err != nil {
		return out, err
	}
	records, err := readValues[record](ctx, env, in.Records, recordBytes)
	if err != nil {
		return out, err
	}
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.Row, b.Row) })

	buffer := bytes.NewBuffer(make([]byte, 0, 24*len(records)))
	encoder := parquet.NewGenericWriter[line](buffer, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(groupRows))
	lines, shards := make([]line, 0, batchRows), slices.Collect(in.Shards.All())
	var encoding error
	read := func(index int) (c columns, err error) {
		if c.names, err = readNames(ctx, env, d, index, w.Segment); err == nil && in.IsNew != nil {
			c.isNew, err = readFlags(ctx, env, in.IsNew[index-in.Shards.From], d.Shards[index].Rows)
		}
		return c, err
	}
	err = task.InOrder(shards, shardsAtOnce, read, func(k int, c columns) {
		rows := d.Shards[shards[k]].Rows
		for i := range rows {
			if lines = append(lines, w.line(&records[i], c, i, d.Position(shards[k], i))); len(lines) == batchRows || i == rows-1 {
				_, err := encoder.Write(lines)
				lines, encoding = lines[:0], cmp.Or(encoding, err)
			}
		}
		records = records[rows:]
		w.notable.endShard()
	})
	if err = cmp.Or(err, encoding, encoder.Close()); err != nil {
		return out, err
	}
	pieces, err := task.PutPieces(ctx, env.Scratch, env.Beside("parquet"), buffer.Bytes())
	return written{pieces[0], w.notable}, err
}

// columns are what the table needs of a shard beside its records.
type columns struct {
	names
	isNew []bool // nil if unknown
}

func readFlags(ctx context.Context, env *task.Env, piece task.Piece, rows int) ([]bool, error) {
	data, err := piece.Get(ctx, env.Scratch)
	flags := make([]bool, rows)
	for i, b := range data {
		flags[i] = b != 0
	}
	return flags, err
}

// line completes a record with row i of the columns. It points into both.
func (w *tableWriter) line(r *record, c columns, i int, position int64) line {
	l := line{Row: r.Row, ID: textAt(c.ids, i), Label: textAt(c.labels, i), Segment: textAt(c.segments, i), OutlierScore: r.Outlier}
	if c.ids == nil {
		l.ID = strconv.FormatInt(r.Row, 10)
	}
	if c.isNew != nil {
		l.IsNew = &c.isNew[i]
	}
	if w.Prototypes != nil {
		l.Prototype, l.Distance, l.Witness = &w.Prototypes[r.Prototype], &r.Distance, &r.Witness
	}
	pile, _ := lookUp(w.copies, r.Hash)
	if pile.Rows > 0 {
		if pile.First != r.Row {
			l.CopyOf = new(pile.First)
		}
		// The sample has one of the copies. Among all rows, so many of its neighbours would be the others.
		l.OutlierScore *= float32(max(0, 1-float64(pile.Rows-1)/(w.Reach*float64(w.Rows))))
	}
	if !isLarge(pile.Rows, w.Rows) { // a vector that so many rows have says nothing of their labels
		if !math.IsNaN(float64(r.Doubt)) {
			l.LabelDoubt = &r.Doubt
		}
		if r.Suggested != neighbours.None {
			l.SuggestedLabel = w.Labels[r.Suggested]
		}
	}
	w.notable.note(&l, position, pile.Rows, &w.legend)
	for ; len(w.Wanted) > 0 && w.Wanted[0] <= l.Row; w.Wanted = w.Wanted[1:] {
		if w.Wanted[0] == l.Row {
			w.notable.Wanted = append(w.notable.Wanted, l.ranked(0, position))
		}
	}
	return l
}

func textAt(column []string, i int) string {
	if column == nil {
		return ""
	}
	return column[i]
}

type verifying struct{ Files []task.Piece }

func (verifying) String() string { return "of the table" }

// verifyFiles checks the files against their sums, since publishing does not read them.
func verifyFiles(ctx context.Context, env *task.Env, in verifying) (bool, error) {
	for _, f := range in.Files {
		if _, err := f.Get(ctx, env.Scratch); err != nil {
			return false, err
		}
	}
	return true, nil
}
