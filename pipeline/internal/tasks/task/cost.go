package task

import (
	"math"
	"slices"
)

// A Cost is the one statement of what a stage takes. The forecast, the refusal
// at the start and the workers' reservations all read it.
type Cost struct {
	Stage  string
	Tasks  int
	Rounds int // each of which is a task on every worker

	// Memory, in bytes.
	Task     int64  // the most that one task holds, on one thread
	Thread   int64  // what each further thread adds to a round's task
	Producer int64  // what the producer holds during this stage alone
	Kept     int64  // and from this stage to the end
	Remedy   string // how to need less

	Scratch int64 // the bytes that it stores
	// Seconds forecasts its time. It is nil for a stage that may be needed, but is not expected.
	Seconds func(Machines) float64
}

// Costs are those of an audit's stages, in their order.
type Costs []Cost

// of returns a stage's cost, and all that the producer holds during it.
func (costs Costs) of(stage string) (cost Cost, held int64) {
	for _, c := range costs {
		if held += c.Kept; c.Stage == stage {
			return c, held + c.Producer
		}
	}
	panic("task: no cost is stated for the stage " + stage)
}

// OfWorker returns the largest need of a worker.
func (costs Costs) OfWorker() Need {
	return costs.largest(func(c Cost) int64 { return c.Task })
}

// OfProducer returns the largest need of a producer, which may do the tasks too.
func (costs Costs) OfProducer(doesTasks bool) Need {
	return costs.largest(func(c Cost) int64 {
		_, held := costs.of(c.Stage)
		if doesTasks {
			held += c.Task
		}
		return held
	})
}

func (costs Costs) largest(bytes func(Cost) int64) (need Need) {
	for _, c := range costs {
		if n := bytes(c); n > need.Bytes {
			need = Need{c.Stage, n, c.Remedy}
			if c.Task+c.Producer+c.Kept < n/2 { // most is kept from earlier stages, which its remedy cannot help
				need.Remedy = ""
			}
		}
	}
	return need
}

// Expected returns the stages that have a forecast.
func (costs Costs) Expected() Costs {
	return slices.DeleteFunc(slices.Clone(costs), func(c Cost) bool { return c.Seconds == nil })
}

// Machines are what an audit would run on. Their methods return seconds.
type Machines struct {
	Workers   int       // 0: the producer does the tasks
	Resources Resources // of each process, with CacheSize set
	Input     Link      // from a process to the input
	Scratch   Link      // and to the scratch store
	// RowSeconds is the time in which one core decodes a row of the input.
	RowSeconds float64
}

// A Link is the way from one process to a store.
type Link struct {
	Remote  bool
	Rate    float64 // bytes a second, each way
	Latency float64 // seconds a request
}

const (
	queueSeconds = 0.015 // for a task's way through the queue and back
	diskRate     = 3e9   // bytes a second and thread out of the disk cache, checksum included
)

// Processes is the number that do tasks.
func (m Machines) Processes() int { return max(1, m.Workers) }

// Spread returns the time of work that would take one thread so long, in so many equal tasks.
func (m Machines) Spread(seconds float64, tasks int) float64 {
	return seconds * share(tasks, m.Processes()*m.Resources.Threads)
}

// Move returns the time in which so many equal tasks move the bytes over their workers' links.
func (m Machines) Move(link Link, bytes int64, tasks int) float64 {
	return float64(bytes) / link.Rate * share(tasks, m.Processes())
}

// share is the part of equal tasks that falls to the busiest of so many that do them.
func share(tasks, among int) float64 {
	return math.Ceil(float64(tasks)/float64(among)) / float64(max(tasks, 1))
}

// Overhead returns the waiting around so many tasks, each of which makes a few
// requests in turn: for the queue, for storage, and for the producer to read the outputs.
func (m Machines) Overhead(tasks, requests int) float64 {
	windows := 1 + math.Ceil(float64(tasks)/SmallOutputs) // the list, and the outputs
	return m.Spread(float64(tasks)*m.Round(requests), tasks) + windows*m.Scratch.Latency
}

// Round returns the waiting around one task that makes a few requests in turn.
func (m Machines) Round(requests int) float64 {
	seconds := float64(requests) * m.Scratch.Latency
	if m.Workers > 0 {
		seconds += queueSeconds
	}
	return seconds
}

// CacheRoom is the memory in which a worker holds shards while all its threads work.
func (m Machines) CacheRoom() int64 {
	return max(0, m.Resources.Room()-int64(m.Resources.Threads)*threadMemory)
}

// ToHold returns the least --memory whose CacheRoom is so many bytes.
func (m Machines) ToHold(bytes int64) int64 {
	return MemoryFor(bytes + int64(m.Resources.Threads)*threadMemory)
}

// Reload returns the time that a worker spends, in each pass over the bytes
// that it owns, on those that its memory does not hold.
func (m Machines) Reload(owned int64) float64 {
	seconds := m.fromDisk(max(0, owned-m.CacheRoom()))
	if m.Scratch.Remote {
		seconds += float64(max(0, owned-max(m.CacheRoom(), m.Resources.CacheSize))) / m.Scratch.Rate
	}
	return seconds
}

// ReloadBeside is Reload for shards that have so many bytes of compact copies.
// Memory holds the copies first, and from a folder only those.
func (m Machines) ReloadBeside(shards, copies int64) float64 {
	if !m.Scratch.Remote {
		return m.fromDisk(shards)
	}
	return m.Reload(shards+copies) - m.Reload(copies)
}

func (m Machines) fromDisk(bytes int64) float64 {
	return float64(bytes) / (diskRate * float64(m.Resources.Threads))
}
