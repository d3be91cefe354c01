package neighbours

import (
	"context"
	"slices"

	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

var (
	checkTask = dataset.Define("check", meetCheckRows)
	truthTask = task.Define("truth", mergeCheckRows)
)

// leastDepth is the usual length of a row's list. It is longer where rows have many twins.
const leastDepth, mostDepth = 16, 128

// usualDepth is that length in one table. Labels are judged better by more votes, which cost little where all pairs meet.
func (p *Plan) usualDepth(size dataset.Size) int {
	if p.labelled && p.summary.AllPairs(size.Rows) {
		return min(2*leastDepth, deepest(size))
	}
	return leastDepth
}

// deepest returns the most that the depth may be. The lists of a shard's rows must fit in memory.
func deepest(size dataset.Size) int {
	return min(max(mergeBytes/entryBytes/max(size.ShardRows, 1), leastDepth), mostDepth)
}

// checked is what the check rows' true neighbours show.
type checked struct {
	Depth int
	// Spacing is the usual squared distance to the last of the nearby rows.
	Spacing float32
	Truth   task.Ref[truth]
	// Nearby has the numbers of those rows, of all check rows together.
	Nearby []int64
}

// A truth has each check row's true nearby rows, by its number.
type truth map[uint32][]uint32

func (r *run) check(ctx context.Context) (checked, error) {
	key := task.RefTo[checked]("checked", []any{r.tags, r.survey.Checks})
	in := concluding{Checks: r.survey.Checks, Scale: r.survey.Scale, Least: r.usualDepth(r.size), Most: deepest(r.size), Of: key}
	if out, ok, err := truthTask.Output(in).Find(ctx, r.Scratch); ok || err != nil {
		r.Expect(1, 1)
		return out, err
	}
	all := searching{r.tags, r.survey.Scale.Rounds(r.data.Dims), search.TwinDepth}
	if err := checkTask.Round(ctx, r.Runner, r.data.Homes(), func(owned []int) checking { return checking{r.data.Key, all, in.Checks, owned} },
		func(lists task.Ref[[]byte]) { in.Lists = append(in.Lists, lists) }); err != nil {
		return checked{}, err
	}
	var out checked
	err := truthTask.Collect(ctx, r.Runner, []concluding{in}, func(_ int, c checked) { out = c })
	return out, err
}

type checking struct {
	dataset.Key
	Search searching
	Checks task.Ref[*shard.Rows]
	Parts  []int
}

func (checking) String() string { return "against a worker's shards" }

// meetCheckRows stores the check rows' exact lists among a worker's rows.
func meetCheckRows(ctx context.Context, env *task.Env, d *dataset.Dataset, in checking) (task.Ref[[]byte], error) {
	s := in.Search
	checks, err := in.Checks.Get(ctx, env.Scratch)
	if err != nil {
		return "", err
	}
	// Each thread has its own lists, which grow from shard to shard.
	type thread struct{ checks, rows *search.Set }
	threads := make(chan thread, env.Threads)
	for range env.Threads {
		t := thread{search.SetOf(dataset.Vectors(checks), s.Rounded), search.NewSet(d.Dims, s.Rounded, 0)}
		t.checks.Lists = search.NewLists(checks.Len(), s.Depth)
		for _, row := range checks.Numbers {
			t.checks.IDs = append(t.checks.IDs, uint32(row))
		}
		t.checks.Verify(dataset.Vectors(checks), true)
		threads <- t
	}
	if err := d.PassOverEach(ctx, env, d.ShardsOf(in.Parts), func(index int, rows *shard.Rows) error {
		tags, err := readTags(ctx, env, s.Tags, index)
		if err != nil {
			return err
		}
		t := <-threads
		defer func() { threads <- t }()
		fill(t.rows, rows, tags)
		t.rows.Verify(dataset.Vectors(rows), true)
		distinct := slices.DeleteFunc(search.All(len(tags)), func(i int32) bool { return tags[i].role().Copy })
		return search.Meet(ctx, t.rows, distinct, t.checks, search.All(checks.Len()))
	}); err != nil {
		return "", err
	}
	all := search.NewLists(checks.Len(), s.Depth)
	for range env.Threads {
		all.Merge((<-threads).checks.Lists.Found())
	}
	key := task.RefTo[[]byte]("check", in)
	return key, key.Put(ctx, env.Scratch, task.Bytes(all.Found()))
}

type concluding struct {
	Of     task.Ref[checked]  // stands for the lists, which depend on how the parts were shared out
	Lists  []task.Ref[[]byte] `json:"-"`
	Checks task.Ref[*shard.Rows]
	Scale  search.Scale
	// Least and Most bound the depth.
	Least, Most int
}

func (concluding) String() string { return "of the check rows" }

func mergeCheckRows(ctx context.Context, env *task.Env, in concluding) (out checked, err error) {
	checks, err := in.Checks.Get(ctx, env.Scratch)
	if err != nil {
		return out, err
	}
	all := search.NewLists(checks.Len(), search.TwinDepth)
	if err := task.ReadAll(ctx, env.Scratch, in.Lists, task.LargeOutputs, func(_ int, data []byte) { all.Merge(task.Values[search.Found](data)) }); err != nil {
		return out, err
	}
	nearby, spacings, twins := truth{}, []float32{0}, []int{}
	for i, row := range checks.Numbers {
		// The first of its own set is in the list, if it is a copy.
		list := slices.DeleteFunc(all.Nearest(int32(i)), func(f search.Found) bool { return f.Dist2() <= 4*in.Scale.CopyRadius*in.Scale.CopyRadius })
		dist2 := make([]float32, len(list))
		for j, f := range list {
			if dist2[j] = f.Dist2(); j < search.Nearby {
				nearby[uint32(row)], out.Nearby = append(nearby[uint32(row)], f.ID()), append(out.Nearby, int64(f.ID()))
			}
		}
		n, _ := in.Scale.Twins(dist2)
		if twins = append(twins, n); len(list) > 0 {
			spacings = append(spacings, dist2[min(search.Nearby, len(list))-1])
		}
	}
	slices.Sort(spacings)
	out.Depth, out.Spacing, out.Truth = min(max(depthFor(twins), in.Least), in.Most), spacings[len(spacings)/2], task.Ref[truth](env.Beside("truth"))
	out.Nearby = slices.Compact(slices.Sorted(slices.Values(out.Nearby)))
	return out, out.Truth.Put(ctx, env.Scratch, nearby)
}

// depthFor returns the length of lists in which nearly all rows see beyond their twins,
// and a usual one sees several other rows with theirs.
func depthFor(twins []int) int {
	slices.Sort(twins)
	const others = 8
	return max(twins[(len(twins)-1)*99/100]+search.Nearby, others*(1+twins[len(twins)/2]))
}
