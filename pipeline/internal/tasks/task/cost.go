package task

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
	Work
	// Unlikely marks a stage that may be needed, but is not expected. It has no forecast.
	Unlikely bool
}

// Work is what a stage's time and requests follow from.
type Work struct {
	// Distances or kernel values in tiles, between float32 rows and between compact ones.
	Pairs, CompactPairs float64
	// How many times all shards are gone through, and all compact copies.
	Passes, CompactPasses float64
	Records               int64   // that are hashed, sorted or written one by one
	CoreSeconds           float64 // of work that the engine forecasts itself

	InputRows, InputBytes int64
	InputRequests         int

	// The traffic with scratch, beside the tasks' outputs and storing Scratch.
	Moved, MovedByEach       int64 // bytes: in all tasks together, and in each process
	Requests, RequestsByEach int
	EachNeedsAll             bool // of the shards, and so downloads those that it did not make
}

// Plus returns the cost of a stage that also does more, afterwards.
func (c Cost) Plus(more Cost) Cost {
	c.Tasks, c.Rounds, c.Scratch, c.Kept = c.Tasks+more.Tasks, c.Rounds+more.Rounds, c.Scratch+more.Scratch, c.Kept+more.Kept
	c.Task, c.Thread, c.Producer = max(c.Task, more.Task), max(c.Thread, more.Thread), max(c.Producer, more.Producer)
	c.Pairs, c.CompactPairs = c.Pairs+more.Pairs, c.CompactPairs+more.CompactPairs
	c.Passes, c.CompactPasses = c.Passes+more.Passes, c.CompactPasses+more.CompactPasses
	c.Records, c.CoreSeconds = c.Records+more.Records, c.CoreSeconds+more.CoreSeconds
	c.InputRows, c.InputBytes, c.InputRequests = c.InputRows+more.InputRows, c.InputBytes+more.InputBytes, c.InputRequests+more.InputRequests
	c.Moved, c.MovedByEach = c.Moved+more.Moved, c.MovedByEach+more.MovedByEach
	c.Requests, c.RequestsByEach = c.Requests+more.Requests, c.RequestsByEach+more.RequestsByEach
	return c
}

// As names the stage, and says how it could need less memory.
func (c Cost) As(stage, remedy string) Cost {
	c.Stage, c.Remedy = stage, remedy
	return c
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
