package summary

import (
	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

const (
	solveRate   = 10e9    // float64 operations a second in a Nyström solve
	panelMemory = 6 << 20 // what a kernel packs its operands into
	// roundingScans is the time that making the compact copy takes, mostly for fresh memory, in readings of the shards.
	roundingScans = 4
	pieceMemory   = 160 // what the producer holds to say where some rows of a shard go
)

// Estimates reports whether the means of so many rows are estimated by Nyström's method.
func (p *Plan) Estimates(rows int64) bool { return estimates(p.Summary, rows, rows) }

// ExpectsCompact reports whether forecasts count on a compact copy. The check rows have
// the last word, so the memory that is stated allows for both ways.
func (p *Plan) ExpectsCompact(size dataset.Size) bool {
	return p != nil && p.Estimates(size.Rows) && compact.Pays(size.Dims) && !p.PerLabel
}

// Owned returns the bytes of one worker's rows and state: those that the greedy rounds scan, and all.
func (p *Plan) Owned(size dataset.Size, m task.Machines) (scanned, all int64) {
	owners, state := int64(min(m.Processes(), size.Parts)), stateRowBytes*size.Rows
	if !p.ExpectsCompact(size) {
		return (size.Total() + state) / owners, (size.Total() + state) / owners
	}
	rounded := size.Compact(int(size.Rows)) + state
	return rounded / owners, (rounded + size.Total()) / owners
}

// Costs states what each stage takes. Under per_label it counts all pairs of
// rows, which makes the times an upper bound.
func (p *Plan) Costs(size dataset.Size) task.Costs {
	prototypes, criticisms, _ := pickCounts(p.Summary, size.Rows) // too many are refused once the rows are counted
	c := &costing{Plan: p, Size: size, prototypes: prototypes, criticisms: max(criticisms, 0), compact: p.ExpectsCompact(size), rates: NewRates(size.Dims)}
	costs := task.Costs{c.gather("gamma", gammaRows, "")}
	if p.PerLabel {
		costs = append(costs, c.group())
	}
	if p.Estimates(size.Rows) {
		costs = append(costs, c.gather("landmarks", c.probes(), "lower summary.landmarks"), c.nystrom())
	}
	if !p.Estimates(size.Rows) || p.PerLabel {
		costs = append(costs, c.tiles())
	}
	costs = append(costs, c.means(), c.rounds("prototypes", prototypes), c.rounds("criticisms", criticisms))
	if p.Estimates(size.Rows) {
		costs = append(costs, c.refine())
	}
	costs = append(costs, c.coverage())
	if p.holdout != nil {
		costs = append(costs, c.holdoutErrors())
	}
	return costs
}

type costing struct {
	*Plan
	dataset.Size
	prototypes, criticisms int
	compact                bool
	rates                  *Rates
}

func (c *costing) probes() int { return c.Landmarks + checkRows }
func (c *costing) picks() int  { return c.prototypes + c.criticisms }

// remedy names what a stage that holds shards and some rows can do with less of.
func (c *costing) remedy(rows int, setting string) string {
	if rows > c.ShardRows {
		return "lower " + setting
	}
	return "lower data.shard_rows"
}

// copied returns the memory of a shard's compact copy, if it may get one.
func (c *costing) copied() int64 {
	if !c.Estimates(c.Rows) || !compact.Pays(c.Dims) {
		return 0
	}
	return c.Compact(c.ShardRows)
}

// sampled returns the rows that the landmarks are expected to meet.
func (c *costing) sampled() float64 {
	return float64(c.Rows / survey{gap: usualGap}.stride(c.Rows, c.prototypes))
}

// reload returns the time that a pass spends on the shards, or the copies, that memory does not hold.
func (c *costing) reload(m task.Machines, rounded bool) float64 {
	scanned, all := c.Owned(c.Size, m)
	if rounded || !c.compact {
		return m.Reload(scanned)
	}
	return m.ReloadBeside(all-scanned, scanned)
}

// pass returns the time of tasks that compare so many of the rows with so many others.
func (c *costing) pass(m task.Machines, rows float64, others int, rounded bool) float64 {
	return m.Spread(c.rates.Pairs(m, rows*float64(others), rounded), c.Parts) + c.reload(m, rounded) +
		m.Overhead(c.Parts, 1) + m.Move(m.Scratch, c.Vectors(others), 1)
}

// scan returns the time in which all rows are read once.
func (c *costing) scan(m task.Machines, rounded bool) float64 {
	return m.Spread(c.rates.scan(m, float64(c.Rows), rounded), c.Shards) + c.reload(m, rounded)
}

// gathering returns the time in which so many rows reach the producer, and are stored for tasks.
func (c *costing) gathering(m task.Machines, rows int) float64 {
	return m.Round(6) + 2*m.Move(m.Scratch, c.Vectors(rows), 1)
}

func (c *costing) gather(stage string, rows int, remedy string) task.Cost {
	return task.Cost{
		Stage: stage, Rounds: 1, Task: c.Gathering(rows), Thread: c.Gathering(0), Producer: 3 * c.Vectors(rows), Remedy: remedy,
		Seconds: func(m task.Machines) float64 { return c.gathering(m, rows) },
	}
}

func (c *costing) group() task.Cost {
	pieces := int64(c.Shards) * int64(min(c.Shards, c.ShardRows))
	return task.Cost{
		Stage: "group", Tasks: 3 * c.Shards, Scratch: 2 * c.Stored(),
		Task: 3 * c.Whole(c.ShardRows), Producer: pieceMemory * min(pieces, 256*int64(c.Shards)), Remedy: "lower data.shard_rows",
		Seconds: func(m task.Machines) float64 {
			return 3 * (m.Move(m.Scratch, c.Stored(), c.Shards) + m.Overhead(c.Shards, 2))
		},
	}
}

func (c *costing) nystrom() task.Cost {
	r := int64(c.Landmarks)
	solve := 4 * r * r // the lower triangle of the landmarks' Gram matrix in float64, or the factor that chooses half of them
	return task.Cost{
		Stage: "nystrom", Tasks: c.Parts + 1, Remedy: "lower summary.landmarks",
		Task: 3*c.Vectors(c.probes()) + panelMemory + max(solve, c.Shard()+max(c.copied(), c.Shard()/2)),
		Seconds: func(m task.Machines) float64 {
			kept := float64(keptLandmarks(c.Landmarks, c.Rows, c.prototypes))
			seconds := c.pass(m, c.sampled(), c.probes(), c.compact) + float64(r)*kept*kept/3/solveRate +
				c.rates.Pairs(m, float64(r)*kept, false) + m.Overhead(1, 1)
			if c.compact {
				seconds += m.Spread(roundingScans*c.rates.scan(m, float64(c.Rows), false), c.Shards) + c.reload(m, false)
			}
			return seconds
		},
	}
}

func (c *costing) tiles() task.Cost {
	pairs := c.Shards * (c.Shards + 1) / 2
	band := tileBand(pairs)
	cost := task.Cost{Stage: "tiles", Task: 2*c.Shard() + panelMemory + int64(3*8*(band+1)*c.ShardRows), Remedy: "lower data.shard_rows"}
	if c.Estimates(c.Rows) {
		return cost // for small labels, which take little
	}
	cost.Tasks = max(c.Shards, pairs/band)
	cost.Scratch = int64(pairs+cost.Tasks) * int64(c.ShardRows) * 8
	cost.Seconds = func(m task.Machines) float64 {
		seconds := m.Spread(c.rates.Pairs(m, float64(c.Rows)*float64(c.Rows)/2, false), cost.Tasks) + m.Overhead(cost.Tasks, 1)
		if m.Workers > 1 { // each needs nearly all shards
			seconds += m.Move(m.Scratch, c.Total(), 1)
		}
		return seconds
	}
	return cost
}

func (c *costing) means() task.Cost {
	cost := task.Cost{Stage: "means", Tasks: c.Parts, Scratch: 8 * c.Rows}
	cost.Task = int64(2 * 8 * task.LargeOutputs * (tileBand(c.Shards*c.Shards) + 1) * c.ShardRows)
	if !c.Estimates(c.Rows) {
		cost.Seconds = func(m task.Machines) float64 { return m.Overhead(c.Parts, 2+c.Shards/task.LargeOutputs) }
		return cost
	}
	cost.Task = max(cost.Task, c.Shard()+c.copied()+3*c.Vectors(c.probes())+panelMemory)
	cost.Remedy = c.remedy(c.probes(), "summary.landmarks")
	cost.Seconds = func(m task.Machines) float64 {
		return c.pass(m, float64(c.Rows), keptLandmarks(c.Landmarks, c.Rows, c.prototypes), c.compact)
	}
	return cost
}

// rounds leaves out the state of the shards, which the cache holds or spills.
func (c *costing) rounds(stage string, count int) task.Cost {
	turns := turnsFor(c.turns(c.Rows, c.Shards), count)
	thread := 2*(c.Shard()+c.copied()) + int64(2*stateRowBytes*c.ShardRows)
	cost := task.Cost{
		Stage: stage, Rounds: count, Task: thread + 2*c.Vectors(c.picks()), Thread: thread, Kept: 2 * c.Vectors(count),
		Remedy: c.remedy(c.picks(), "summary.prototypes"),
	}
	cost.Seconds = func(m task.Machines) float64 {
		// A shard meets the picks that it missed while it is in the CPU's cache, at half the speed of a tile.
		missed := m.Spread(c.rates.Pairs(m, 2*float64(c.Rows)*float64(turns-1), c.compact), c.Shards)
		return float64(count) * ((c.scan(m, c.compact)+missed)/float64(turns) + m.Round(0) + m.Scratch.Latency/pageSize)
	}
	return cost
}

func (c *costing) refine() task.Cost {
	listed := c.criticisms + 2*shortlistSize
	rows := max(c.prototypes, listed)
	cost := c.gather("refine", c.prototypes+listed, c.remedy(rows, "summary.prototypes"))
	passes := 1 + min(c.criticisms, 1)
	if c.compact {
		passes += min(c.criticisms, 1)
	}
	cost.Rounds, cost.Tasks, cost.Task = passes, passes*c.Parts, max(cost.Task, c.Shard()+c.copied()+3*c.Vectors(rows)+panelMemory)
	cost.Seconds = func(m task.Machines) float64 {
		all := float64(c.Rows)
		seconds := float64(passes)*c.gathering(m, rows) + c.pass(m, all, c.prototypes, c.compact)
		switch {
		case c.criticisms == 0:
			return seconds
		case c.compact:
			return seconds + c.pass(m, min(denser*c.sampled(), all), listed, true) + c.pass(m, all, finalists*c.criticisms, false)
		}
		return seconds + c.pass(m, all, listed, false)
	}
	return cost
}

func (c *costing) coverage() task.Cost {
	cost := c.gather("coverage", c.picks(), c.remedy(c.picks(), "summary.prototypes"))
	cost.Rounds, cost.Thread, cost.Kept = 2, max(cost.Thread, 2*c.Shard()+c.copied()+panelMemory), c.Whole(c.picks())
	cost.Task = max(cost.Task, cost.Thread+3*c.Vectors(c.prototypes))
	cost.Seconds = func(m task.Machines) float64 {
		// Finding the nearest exactly takes about twice a tile's time, beside that of the sums.
		pairs := c.rates.Pairs(m, 3*float64(c.Rows)*float64(c.prototypes), c.compact)
		return c.gathering(m, c.picks()) + m.Round(2) + c.scan(m, false) + m.Spread(pairs, c.Shards)
	}
	return cost
}

func (c *costing) holdoutErrors() task.Cost {
	held := c.holdout.Size()
	return task.Cost{
		Stage: "holdout", Tasks: held.Parts, Scratch: held.Stored(), Producer: 3 * c.Whole(c.prototypes),
		Task: held.Whole(held.ShardRows) + 3*c.Whole(c.prototypes), Remedy: c.remedy(c.prototypes, "summary.prototypes"),
		Seconds: func(m task.Machines) float64 {
			reading := c.holdout.Cost(held).Seconds(m) // which is done early, with the data's
			return reading + m.Overhead(held.Parts, 2) + m.Spread(c.rates.scan(m, float64(held.Rows)*float64(c.prototypes), false), held.Parts)
		},
	}
}
