package concepts

import (
	"context"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/engine/importance"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

// A narrowTable is what the tests work on: the concept amounts and the class
// scores of a sample of rows.
//
// It arrives by rows but is read by columns, and with many classes it fits in no
// process. So it is stored in tiles: a chunk of the rows by a group of the columns.
type narrowTable struct {
	Key                     string
	Rows, Concepts, Classes int   // the classes that are stored
	Groups                  int   // the columns that follow the concepts: groupColumns, or none
	Categories              []int // the concepts whose values are the codes of levels
	Chunks, ChunkRows       int
}

// inputs is the number of columns in a tile of the concepts.
func (t narrowTable) inputs() int { return t.Concepts + t.Groups }

const (
	chunkBytes    = 4 << 20 // of all columns together
	groupClasses  = 32      // class k is in group k/groupClasses
	conceptsGroup = -1
)

// A narrowTile has a chunk of each column in a group. A class that no test needs has none.
type narrowTile []task.Floats

var _ = task.Stored[narrowTile]("tile of the concept table")

var _ = task.Stored[[]levels]("levels of the concept table")

func (t narrowTable) levels() task.Ref[[]levels] { return task.Ref[[]levels](t.Key + ".levels") }

func (t narrowTable) tile(chunk, group int) task.Ref[narrowTile] {
	return task.Ref[narrowTile](fmt.Sprintf("%s.tiles/%d.%d", t.Key, chunk, group))
}

func (t narrowTable) tiles(group int) []task.Ref[narrowTile] {
	tiles := make([]task.Ref[narrowTile], t.Chunks)
	for chunk := range tiles {
		tiles[chunk] = t.tile(chunk, group)
	}
	return tiles
}

// window is how many tiles of so many columns make up about one chunk's bytes.
func (t narrowTable) window(columns int) int {
	return min(max(chunkBytes/(8*t.ChunkRows*columns), 1), task.SmallOutputs)
}

func (t narrowTable) readConcepts(ctx context.Context, env *task.Env) (read importance.Table, err error) {
	columns := make([][]float64, t.inputs())
	if err := task.ReadAll(ctx, env.Scratch, t.tiles(conceptsGroup), t.window(t.inputs()), func(_ int, tile narrowTile) {
		for j := range columns {
			columns[j] = append(slices.Grow(columns[j], t.Rows-len(columns[j])), tile[j]...)
		}
	}); err != nil {
		return read, err
	}
	read.Concepts = columns[:t.Concepts]
	if t.Groups > 0 {
		read.Groups, read.Strata = groupsOf(columns[t.Concepts:])
	}
	if len(t.Categories) == 0 {
		return read, nil
	}
	all, err := t.levels().Get(ctx, env.Scratch)
	read.Levels = map[int][]string{}
	for c, levels := range all {
		read.Levels[t.Categories[c]] = levels.index(columns[t.Categories[c]])
	}
	return read, err
}

// scoresAtOnce is the most classes whose scores a task holds.
func (t narrowTable) scoresAtOnce() int { return max(1, chunkBytes/(8*max(t.Rows, 1))) }

// readScores returns the scores of distinct, ascending classes, reading each tile once.
func (t narrowTable) readScores(ctx context.Context, env *task.Env, classes []int) (map[int][]float64, error) {
	scores, width := make(map[int][]float64, len(classes)), min(groupClasses, t.Classes)
	for len(classes) > 0 {
		group := classes[0] / groupClasses
		n, _ := slices.BinarySearch(classes, (group+1)*groupClasses)
		if err := task.InOrder(t.tiles(group), t.window(width), func(tile task.Ref[narrowTile]) (narrowTile, error) {
			return tile.Cached(ctx, env, int64(8*t.ChunkRows*width))
		}, func(_ int, tile narrowTile) {
			for _, k := range classes[:n] {
				scores[k] = append(slices.Grow(scores[k], t.Rows-len(scores[k])), tile[k%groupClasses]...)
			}
		}); err != nil {
			return nil, err
		}
		classes = classes[n:]
	}
	return scores, nil
}
