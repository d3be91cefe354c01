package neighbours

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

var (
	sampleTask = dataset.Define("regions", sendSample)
	trainTask  = task.Define("centres", trainCentres)
	probesTask = task.Define("probes", chooseProbes)
)

const (
	// centresBytes bounds the centres, which every worker holds. Beyond that, cells have more rows.
	centresBytes = 32 << 20
	// trainBytes is about the sample of one task.
	trainBytes = 8 << 20
	// Each row looks into as many cells as it takes for the check rows to reach this recall.
	wantedRecall            = 0.96
	leastProbes, mostProbes = 4, 24
)

func cellCount(rows int64, dims int, rounded bool) int {
	return int(min(rows/search.CellRows+1, int64(min(centresBytes/search.RowSize(dims, rounded), 1<<16))))
}

// A layout is the cells, and how the rows use them.
type layout struct {
	Centres []task.Ref[search.Centres] // each of some regions
	// Buckets has the first cell of each task's, and then the end.
	Buckets []int32
	Probes  int
}

// locator returns that of the cells, which is shared.
func (l layout) locator(ctx context.Context, env *task.Env, dims int, rounded bool) (*search.Locator, error) {
	cells := int(l.Buckets[len(l.Buckets)-1])
	return cache.Value(env.Cache, env.Scratch.Location(task.Key("locator", l.Centres)), int64(cells*search.RowSize(dims, rounded)), func() (*search.Locator, error) {
		locator := search.NewLocator(dims, rounded, cells)
		return locator, task.ReadAll(ctx, env.Scratch, l.Centres, task.LargeOutputs, func(_ int, c search.Centres) { locator.Add(c) })
	})
}

// trainers returns the number of tasks that share the regions.
func trainers(cells, dims int, rounded bool) int {
	return min(max(2, cells*search.CellSample*search.RowSize(dims, rounded)/trainBytes), int(2*math.Sqrt(float64(cells))))
}

// layOut places the centres, and chooses how many of their cells each row looks into.
func (r *run) layOut(ctx context.Context, s searching) (l layout, err error) {
	d := r.data
	cells := cellCount(d.Rows, d.Dims, s.Rounded)
	in := sampling{Search: s, Regions: r.survey.Regions, Share: min(1, float64(cells*search.CellSample)/float64(d.Rows)), Trainers: trainers(cells, d.Dims, s.Rounded)}
	samplings := make([]sampling, len(d.Parts))
	for i, part := range d.Parts {
		samplings[i], samplings[i].Part = in, part
	}
	samples, err := shuffle.From(ctx, r.Runner, sampleTask, samplings, in.Trainers)
	if err != nil {
		return l, err
	}
	trainings := make([]training, len(samples))
	for i, sample := range samples {
		trainings[i] = training{s.Rounded, in.Regions, i, sample}
	}
	var sampled []int32
	if err := trainTask.Collect(ctx, r.Runner, trainings, func(_ int, out trained) {
		l.Centres, sampled = append(l.Centres, out.Centres), append(sampled, out.Rows...)
	}); err != nil {
		return l, err
	}
	l.Buckets = buckets(sampled, in.Share*float64(homeRows(d.Rows, d.Dims, s.Rounded, s.Depth)))
	l.Probes, err = r.probes(ctx, s, l)
	return l, err
}

// buckets divides the cells into stretches that have about equally many sampled rows, and at most about that many.
func buckets(sampled []int32, most float64) []int32 {
	var total, sum float64
	for _, rows := range sampled {
		total += float64(rows)
	}
	starts, each := []int32{0}, total/math.Ceil(total/most)
	for cell, rows := range sampled {
		if sum >= each*float64(len(starts)) && rows > 0 {
			starts = append(starts, int32(cell))
		}
		sum += float64(rows)
	}
	return append(starts, int32(len(sampled)))
}

type sampling struct {
	dataset.Part
	Search   searching
	Regions  task.Ref[gram.Matrix]
	Share    float64
	Trainers int
}

// sendSample sends a share of the rows that are no copies to the tasks of their regions. Each goes after its number and its region.
func sendSample(ctx context.Context, env *task.Env, d *dataset.Dataset, in sampling) (shuffle.Sent, error) {
	regions, err := cache.Value(env.Cache, env.Scratch.Location(fmt.Sprint(in.Regions, in.Search.Rounded)), 0, func() (*search.Set, error) {
		centres, err := in.Regions.Get(ctx, env.Scratch)
		return search.SetOf(centres, in.Search.Rounded), err
	})
	if err != nil {
		return nil, err
	}
	w := shuffle.NewWriter(env, in.Trainers)
	for index := range in.Shards.All() {
		tags, err := readTags(ctx, env, in.Search.Tags, index)
		var offsets []int
		for i, t := range tags { // row 0 is always drawn, so the sample is never empty
			if drawn := float64(sample.Evenly(d.Position(index, i))) <= math.Ldexp(in.Share, 64); drawn && !t.role().Copy {
				offsets = append(offsets, i)
			}
		}
		rows, rowsErr := d.ReadRows(ctx, env, index, offsets, false)
		if err := cmp.Or(err, rowsErr); err != nil {
			return nil, err
		}
		set := search.SetOf(dataset.Vectors(rows), in.Search.Rounded)
		byRegion, err := set.Divide(ctx, regions, search.All(set.Len()), 1)
		blocks := make([][]byte, in.Trainers)
		for region, members := range byRegion {
			block := &blocks[region*in.Trainers/len(byRegion)]
			for _, i := range members {
				*block = set.Append(binary.LittleEndian.AppendUint64(*block, uint64(region)<<32|uint64(rows.Numbers[i])), i)
			}
		}
		for to, block := range blocks {
			err = cmp.Or(err, w.Write(ctx, to, block))
		}
		if err != nil {
			return nil, err
		}
	}
	return w.Close(ctx)
}

type training struct {
	Rounded bool
	Regions task.Ref[gram.Matrix]
	Number  int
	Sample  shuffle.Partition
}

func (in training) String() string { return fmt.Sprint("of partition ", in.Number) }

type trained struct {
	Centres task.Ref[search.Centres]
	Rows    []int32 // as in the centres
}

func trainCentres(ctx context.Context, env *task.Env, in training) (out trained, err error) {
	regions, err := in.Regions.Get(ctx, env.Scratch)
	if err != nil {
		return out, err
	}
	size := 8 + search.RowSize(regions.Dims, in.Rounded)
	set := search.NewSet(regions.Dims, in.Rounded, int(in.Sample.Bytes())/size)
	var keys []uint64
	if err := in.Sample.Each(ctx, env, func(block []byte) {
		for row := range slices.Chunk(block, size) {
			keys = append(keys, binary.LittleEndian.Uint64(row))
			set.AddAppended(row[8:])
		}
	}); err != nil {
		return out, err
	}
	rows := search.All(len(keys))
	slices.SortFunc(rows, func(a, b int32) int { return cmp.Compare(keys[a], keys[b]) })
	var centres search.Centres
	for members := range shuffle.Runs(rows, func(i int32) uint64 { return keys[i] >> 32 }) {
		if err := centres.AddRegion(ctx, regions.Row(int(keys[members[0]]>>32)), set, members); err != nil {
			return out, err
		}
	}
	// Named by its contents, so that later tasks never meet another attempt's.
	out = trained{task.Ref[search.Centres](env.Beside("%016x.centres", xxh3.Hash(task.Bytes(centres.Cells.Data)))), centres.Rows}
	return out, out.Centres.Put(ctx, env.Scratch, centres)
}

// probes returns how many cells each row must look into, going by the check rows and their true neighbours.
func (r *run) probes(ctx context.Context, s searching, l layout) (probes int, err error) {
	in := probing{s.Rounded, l, r.survey.Checks, r.checked.Truth, task.RefTo[dataset.Gathered]("nearby", r.checked.Truth)}
	positions, err := r.data.PositionsOf(ctx, r.Runner, r.checked.Nearby)
	if err != nil {
		return 0, err
	}
	rows, err := r.data.Fetch(ctx, r.Runner, positions, false)
	if err = cmp.Or(err, in.Nearby.Put(ctx, r.Scratch, rows)); err != nil {
		return 0, err
	}
	err = probesTask.Collect(ctx, r.Runner, []probing{in}, func(_ int, out int) { probes = out })
	return probes, err
}

type probing struct {
	Rounded bool
	Layout  layout
	Checks  task.Ref[*shard.Rows]
	Truth   task.Ref[truth]
	Nearby  task.Ref[dataset.Gathered]
}

func (probing) String() string { return "of the check rows" }

func chooseProbes(ctx context.Context, env *task.Env, in probing) (int, error) {
	checks, checksErr := in.Checks.Get(ctx, env.Scratch)
	nearby, truthErr := in.Truth.Get(ctx, env.Scratch)
	gathered, err := in.Nearby.Get(ctx, env.Scratch)
	if err := cmp.Or(checksErr, truthErr, err); err != nil {
		return 0, err
	}
	locator, err := in.Layout.locator(ctx, env, checks.Dims, in.Rounded)
	if err != nil {
		return 0, err
	}
	set, numbers := search.SetOf(dataset.Vectors(checks), in.Rounded), checks.Numbers
	if err := gathered.Each(ctx, env.Scratch, func(_ []int, rows *shard.Rows) {
		set.Add(dataset.Vectors(rows))
		numbers = append(numbers, rows.Numbers...)
	}); err != nil {
		return 0, err
	}
	index := dataset.IndexOf[int32](numbers)
	// More probes look into more regions too, so the cells are found anew for each few.
	for _, most := range []int{search.UsualProbes, 16, mostProbes} {
		cells, err := locator.Locate(ctx, set, search.All(set.Len()), most)
		if err != nil {
			return 0, err
		}
		needed := []int{leastProbes}
		for row, others := range nearby {
			for _, other := range others {
				needed = append(needed, search.ProbesToMeet(cells.Nearest(index[int64(row)]), cells.Nearest(index[int64(other)]), most))
			}
		}
		slices.Sort(needed)
		if probes := needed[int(wantedRecall*float64(len(needed)))]; probes <= most {
			return max(probes, leastProbes), nil
		}
	}
	return mostProbes, nil
}
