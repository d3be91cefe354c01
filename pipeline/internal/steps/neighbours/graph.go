package neighbours

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage"
)

var lookupTask = dataset.Define("lookup", lookUp)

// A Node is what the search found of one row, beside its list.
type Node struct {
	// First is the first row of its set of copies, or the row itself.
	First uint32
	// Distance is the mean of those to its neighbours beyond its twins.
	Distance float32
	// Rise is the log of how much farther the later of those are than the first, or NaN if that is unknown.
	// It is near 0 for a row that has nothing to do with any of them.
	Rise float32
	// Remote is Distance as a percentage of that to any row.
	Remote uint8
	// Twins is how many at the start of its list are near copies.
	Twins   uint8
	Copied  bool // another row is in its set
	Vouched bool // three in four of its neighbours have its label
}

const nodeBytes = 16

// newNode takes a row's list beyond its twins.
func newNode(t tag, twins int, list []entry) Node {
	const nearest, leastForRise = 16, 8
	list = list[:min(len(list), nearest)]
	var sums [nearest + 1]float64 // of the distances to the first so many
	for k, e := range list {
		sums[k+1] = sums[k] + math.Sqrt(float64(e.Dist2))
	}
	mean := func(from, to int) float64 { return (sums[to] - sums[from]) / float64(max(to-from, 1)) }
	n := Node{First: t.first(), Distance: float32(mean(0, len(list))), Rise: float32(math.NaN()), Twins: uint8(twins), Copied: t.Mate != t.Row}
	if len(list) >= leastForRise && twins < 4 { // with many twins, so have its neighbours
		n.Rise = float32(math.Log(mean(len(list)/2, len(list)) / mean(0, len(list)/4)))
	}
	var alike int
	for _, e := range list {
		if e.Label == t.Label {
			alike++
		}
	}
	n.Remote, n.Vouched = uint8(min(100*n.Distance/max(t.Apart, math.SmallestNonzeroFloat32), 255)), t.Label >= 0 && 4*alike >= 3*len(list)
	return n
}

// An Edge is a row in another's list. Of a set of copies, only the first is in any list.
type Edge struct {
	Row   uint32
	Dist2 float32
	Label int32 // an index, or -1
}

// shownEdges is the length of the lists that are kept if no labels are checked.
const shownEdges = 4

// A Graph is the nodes and lists of all rows, in scratch.
type Graph struct {
	Dataset *dataset.Dataset
	Shards  []GraphShard
}

// A GraphShard is where those of one shard are.
type GraphShard struct{ Nodes, Edges task.Piece }

// Lists are the lists of some rows, which all have equal room.
type Lists struct {
	Nodes []Node
	Edges []Edge
}

// Of returns the list of row i, nearest first.
func (l Lists) Of(i int) []Edge {
	width := len(l.Edges) / len(l.Nodes)
	list := l.Edges[i*width:][:width]
	for len(list) > 0 && list[len(list)-1].Row == noRow {
		list = list[:len(list)-1]
	}
	return list
}

// Read returns the shard's nodes and, if asked, its lists.
func (s GraphShard) Read(ctx context.Context, env *task.Env, withEdges bool) (Lists, error) {
	pieces := []task.Piece{s.Nodes, s.Edges}
	if !withEdges {
		pieces = pieces[:1]
	}
	data, err := task.GetPieces(ctx, env.Scratch, pieces...)
	if err != nil {
		return Lists{}, err
	}
	return Lists{task.Values[Node](data[0]), task.Values[Edge](append(data, nil)[1])}, nil
}

// A Vertex is one row of the graph.
type Vertex struct {
	Node Node
	List []Edge
}

// Fetched says where the workers have stored some vertices, by their positions.
type Fetched []task.Ref[map[int64]Vertex]

// Fetch has the workers store the vertices at the positions.
func (g *Graph) Fetch(ctx context.Context, r *task.Runner, positions []int64) (all Fetched, err error) {
	d, key := g.Dataset, task.RefTo[[]GraphShard]("graph", g.Shards)
	if err := key.Put(ctx, r.Scratch, g.Shards); err != nil {
		return nil, err
	}
	in := d.ByOwner(positions)
	err = lookupTask.Round(ctx, r, d.Homes(), func(owned []int) lookup { return lookup{d.Key, key, in(owned)} },
		func(stored task.Ref[map[int64]Vertex]) { all = append(all, stored) })
	return all, err
}

// Load returns the vertices by their positions.
func (f Fetched) Load(ctx context.Context, scratch *storage.Store) (map[int64]Vertex, error) {
	all := map[int64]Vertex{}
	return all, task.ReadAll(ctx, scratch, f, task.LargeOutputs, func(_ int, some map[int64]Vertex) { maps.Copy(all, some) })
}

type lookup struct {
	dataset.Key
	Graph     task.Ref[[]GraphShard]
	Positions []int64 // ascending
}

func (in lookup) String() string { return fmt.Sprintf("of %d rows", len(in.Positions)) }

func lookUp(ctx context.Context, env *task.Env, d *dataset.Dataset, in lookup) (task.Ref[map[int64]Vertex], error) {
	shards, err := in.Graph.Get(ctx, env.Scratch)
	if err != nil {
		return "", err
	}
	shardOf := func(position int64) int {
		index, _ := d.Locate(position)
		return index
	}
	runs, found := slices.Collect(shuffle.Runs(in.Positions, shardOf)), map[int64]Vertex{}
	if err := task.InOrder(runs, task.Window(shards[0].Edges.Size), func(some []int64) (Lists, error) {
		return shards[shardOf(some[0])].Read(ctx, env, true)
	}, func(i int, lists Lists) {
		for _, position := range runs[i] {
			_, offset := d.Locate(position)
			found[position] = Vertex{lists.Nodes[offset], slices.Clone(lists.Of(offset))}
		}
	}); err != nil {
		return "", err
	}
	key := task.RefTo[map[int64]Vertex]("lookup", in)
	return key, key.Put(ctx, env.Scratch, found)
}

// Nearest returns the numbers of the few nearest rows to each of some rows. A nil graph knows none.
func (g *Graph) Nearest(ctx context.Context, r *task.Runner, rows []int64) (map[int64][]int64, error) {
	nearest := map[int64][]int64{}
	if g == nil {
		return nearest, nil
	}
	positions, err := g.Dataset.PositionsOf(ctx, r, rows)
	if err != nil {
		return nil, err
	}
	fetched, err := g.Fetch(ctx, r, positions)
	if err != nil {
		return nil, err
	}
	vertices, err := fetched.Load(ctx, r.Scratch)
	for i, row := range rows {
		list := vertices[positions[i]].List
		for _, e := range list[:min(len(list), shownEdges)] {
			nearest[row] = append(nearest[row], int64(e.Row))
		}
	}
	return nearest, err
}

// Name gives the findings' pairs their ids and labels.
func (g *Graph) Name(ctx context.Context, r *task.Runner, f *result.Findings) error {
	var numbers []int64
	for p := range f.Pairs() {
		numbers = append(numbers, p.Row, p.OtherRow)
	}
	numbers = slices.Compact(slices.Sorted(slices.Values(numbers)))
	positions, err := g.Dataset.PositionsOf(ctx, r, numbers)
	if err != nil {
		return err
	}
	rows, err := g.Dataset.Gather(ctx, r, positions, true)
	if err != nil {
		return err
	}
	index := dataset.IndexOf[int](numbers)
	for p := range f.Pairs() {
		p.ID, p.Label, p.OtherID, p.OtherLabel = rows.ID(index[p.Row]), rows.Label(index[p.Row]), rows.ID(index[p.OtherRow]), rows.Label(index[p.OtherRow])
	}
	return nil
}
