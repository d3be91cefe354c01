package summary

import (
	"sync"

	"github.com/embaudit/embaudit/pipeline/internal/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/task"
)

const (
	solveRate   = 10e9    // float64 operations a second in a Nyström solve
	panelMemory = 6 << 20 // what a kernel packs its operands into
	pieceMemory = 160     // what the producer holds to say where some rows of a shard go
)

// Estimates reports whether the means of so many rows are estimated by Nyström's method.
func (p *Plan) Estimates(rows int64) bool { return estimates(p.Summary, rows, rows) }

// Owned returns the bytes of shards and state that one worker scans in a greedy round.
func Owned(size dataset.Size, m task.Machines) int64 {
	return (size.Total() + stateRowBytes*size.Rows) / int64(min(m.Processes(), size.Parts))
}

// Costs states what each stage takes. Under per_label it counts all pairs of
// rows, which makes the times an upper bound.
func (p *Plan) Costs(size dataset.Size) task.Costs {
	prototypes, criticisms, _ := pickCounts(p.Summary, size.Rows) // too many are refused once the rows are counted
	c := &costing{Plan: p, Size: size, prototypes: prototypes, criticisms: max(criticisms, 0)}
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

	measured           sync.Once
	pairRate, scanRate float64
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

// rates times the kernels on this machine, the first time that a forecast needs them.
func (c *costing) rates(m task.Machines) (pairs, rows float64) {
	c.measured.Do(func() { c.pairRate, c.scanRate = measureRates(c.Dims, m.Resources.Threads) })
	return c.pairRate, c.scanRate
}

// pairs returns one thread's time for so many kernel values in tiles.
func (c *costing) pairs(m task.Machines, count float64) float64 {
	rate, _ := c.rates(m)
	return count / rate
}

// columns returns one thread's time for so many rows to meet one row.
func (c *costing) columns(m task.Machines, rows float64) float64 {
	_, rate := c.rates(m)
	return rows / rate
}

// pass returns the time of tasks that compare every row with so many others.
func (c *costing) pass(m task.Machines, others int) float64 {
	return m.Spread(c.pairs(m, float64(c.Rows)*float64(others)), c.Parts) + m.Reload(Owned(c.Size, m)) +
		m.Overhead(c.Parts, 1) + m.Move(m.Scratch, c.Vectors(others), 1)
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
	solve := 4 * r * r // the lower triangle of the landmarks' Gram matrix, in float64
	return task.Cost{
		Stage: "nystrom", Tasks: c.Parts + 1, Remedy: "lower summary.landmarks",
		Task: 3*c.Vectors(c.probes()) + panelMemory + max(solve, c.Shard()),
		Seconds: func(m task.Machines) float64 {
			return c.pass(m, c.probes()) + float64(r*r*r)/3/solveRate + c.pairs(m, float64(r*r)) + m.Overhead(1, 1)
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
		seconds := m.Spread(c.pairs(m, float64(c.Rows)*float64(c.Rows)/2), cost.Tasks) + m.Overhead(cost.Tasks, 1)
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
	cost.Task = max(cost.Task, c.Shard()+3*c.Vectors(c.probes())+panelMemory)
	cost.Remedy = c.remedy(c.probes(), "summary.landmarks")
	cost.Seconds = func(m task.Machines) float64 { return c.pass(m, c.Landmarks) }
	return cost
}

// rounds leaves out the state of the shards, which the cache holds or spills.
func (c *costing) rounds(stage string, count int) task.Cost {
	thread := 2*c.Shard() + int64(2*stateRowBytes*c.ShardRows)
	cost := task.Cost{
		Stage: stage, Rounds: count, Task: thread + 2*c.Vectors(c.picks()), Thread: thread, Kept: 2 * c.Vectors(count),
		Remedy: c.remedy(c.picks(), "summary.prototypes"),
	}
	cost.Seconds = func(m task.Machines) float64 {
		return float64(count) * (c.scan(m) + m.Round(0) + m.Scratch.Latency/pageSize)
	}
	return cost
}

// scan returns the time in which all rows meet one more pick.
func (c *costing) scan(m task.Machines) float64 {
	return m.Spread(c.columns(m, float64(c.Rows)), c.Shards) + m.Reload(Owned(c.Size, m))
}

func (c *costing) refine() task.Cost {
	rows := c.picks() + 2*shortlistSize
	cost := c.gather("refine", rows, c.remedy(rows, "summary.prototypes"))
	cost.Tasks, cost.Task = c.Parts, max(cost.Task, c.Shard()+3*c.Vectors(rows)+panelMemory)
	cost.Seconds = func(m task.Machines) float64 { return c.gathering(m, rows) + c.pass(m, rows) }
	return cost
}

func (c *costing) coverage() task.Cost {
	cost := c.gather("coverage", c.picks(), c.remedy(c.picks(), "summary.prototypes"))
	cost.Rounds, cost.Thread, cost.Kept = 2, max(cost.Thread, 2*c.Shard()+panelMemory), c.Whole(c.picks())
	cost.Task = max(cost.Task, cost.Thread+3*c.Vectors(c.prototypes))
	cost.Seconds = func(m task.Machines) float64 {
		return c.gathering(m, c.picks()) + m.Round(2) + c.scan(m) + m.Spread(c.pairs(m, float64(c.Rows)*float64(c.prototypes)), c.Shards)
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
			return reading + m.Overhead(held.Parts, 2) + m.Spread(c.columns(m, float64(held.Rows)*float64(c.prototypes)), held.Parts)
		},
	}
}
