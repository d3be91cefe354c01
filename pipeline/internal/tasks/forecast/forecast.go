// Package forecast turns the work that a stage states into seconds and requests.
// It times the kernels on this machine, the first time that it needs each.
package forecast

import (
	"math"
	"runtime"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

const (
	recordSeconds = 3e-7  // for one core to hash, sort or write a record
	diskRate      = 3e9   // bytes a second and thread through the disk cache, checksum included
	queueSeconds  = 0.015 // for a task's way through the queue and back
	s3Rate        = 4500  // requests a second that S3 allows under one prefix, reads and writes mixed
	// overlap is about how many requests a task has under way at once.
	overlap = 2
)

// Machines are what an audit of a dataset would run on.
type Machines struct {
	Workers   int            // 0: the producer does the tasks
	Resources task.Resources // of each process, with CacheSize set
	Input     Link           // from a process to the input
	Scratch   Link           // and to the scratch store

	Size       dataset.Size
	Compact    bool    // the workers hold a compact copy of it
	RowSeconds float64 // in which one core decodes a row of the input

	pairRates, scanRates [2]float64 // of float32 rows, and of compact ones
}

// A Link is the way from one process to a store.
type Link struct {
	Remote  bool
	Rate    float64 // bytes a second, each way
	Latency float64 // seconds a request
}

// Processes is the number that do tasks.
func (m *Machines) Processes() int { return max(1, m.Workers) }

// Requests returns those that a stage makes to S3.
func (m *Machines) Requests(c task.Cost) (requests int) {
	if m.Input.Remote {
		requests = c.InputRequests
	}
	if m.Scratch.Remote {
		requests += m.scratchRequests(c)
	}
	return requests
}

func (m *Machines) scratchRequests(c task.Cost) int {
	outputs := 2*c.Tasks + min(c.Tasks, 1) // each is stored and read, after one listing
	return outputs + c.Requests + c.RequestsByEach*m.Processes() + int(m.downloaded(c)/float64(max(m.Size.Shard(), 1)))*m.Processes()
}

// Seconds returns the time that a stage takes.
func (m *Machines) Seconds(c task.Cost) float64 {
	// Few large tasks fit at once in a small memory.
	threads := int(min(max(m.Resources.Room()/max(c.Task, 1), 1), int64(m.Resources.Threads)))
	pieces := c.Tasks
	if c.Tasks == 0 || c.Tasks == 1 && c.Rounds > 0 { // a lone task only sums up what a round has found
		threads, pieces = m.Resources.Threads, m.Size.Shards
	}
	ofThread, ofProcess := share(pieces, m.Processes()*threads), share(pieces, m.Processes())

	computing := m.coreSeconds(c)*ofThread + m.streamed(c)/(diskRate*float64(m.Resources.Threads))
	down := (float64(c.Moved)*ofProcess+float64(c.MovedByEach)+m.downloaded(c))/m.Scratch.Rate + float64(c.InputBytes)*ofProcess/m.Input.Rate
	up := float64(c.Scratch) * ofProcess / m.Scratch.Rate
	waiting := (float64(m.scratchRequests(c))*m.Scratch.Latency + float64(c.InputRequests)*m.Input.Latency) * ofThread / overlap
	if m.Workers > 0 {
		waiting += queueSeconds * (float64(c.Rounds) + float64(c.Tasks)*ofThread)
	}
	if !m.Scratch.Remote { // storing then takes the processor's time
		return computing + down + up + waiting
	}
	return max(computing+down+waiting, up+waiting, float64(m.Requests(c))/s3Rate)
}

// share is the part of equal tasks that falls to the busiest of so many that do them.
func share(tasks, among int) float64 {
	tasks = max(tasks, 1)
	return math.Ceil(float64(tasks)/float64(among)) / float64(tasks)
}

func (m *Machines) coreSeconds(c task.Cost) float64 {
	seconds := c.CoreSeconds + float64(c.Records)*recordSeconds + float64(c.InputRows)*m.RowSeconds
	add := func(units float64, rate *float64, measure func(dims, threads int, rounded bool) float64, rounded bool) {
		if units > 0 && m.Size.Dims > 0 {
			if *rate == 0 {
				*rate = measure(m.Size.Dims, min(m.Resources.Threads, runtime.GOMAXPROCS(0)), rounded)
			}
			seconds += units / *rate
		}
	}
	add(c.Pairs, &m.pairRates[0], pairRate, false)
	add(c.CompactPairs, &m.pairRates[1], pairRate, true)
	add(c.Passes*float64(m.Size.Rows), &m.scanRates[0], scanRate, false)
	add(c.CompactPasses*float64(m.Size.Rows), &m.scanRates[1], scanRate, true)
	return seconds
}

// owned returns the bytes of one worker's shards, and of their compact copies.
func (m *Machines) owned() (shards, copies int64) {
	owners := int64(max(1, min(m.Processes(), m.Size.Parts)))
	if m.Compact {
		copies = m.Size.Compact(int(m.Size.Rows)) / owners
	}
	return m.Size.Total() / owners, copies
}

// streamed returns the bytes that a worker reads from disk in a stage.
// Its memory holds the copies first, and beside a folder only those.
func (m *Machines) streamed(c task.Cost) float64 {
	shards, copies := m.owned()
	room := max(0, m.Resources.CacheRoom()-copies)
	if m.Compact && !m.Scratch.Remote {
		room = 0
	}
	return c.Passes*float64(max(0, shards-room)) + c.CompactPasses*float64(max(0, copies-m.Resources.CacheRoom()))
}

// downloaded returns the bytes of shards that a worker fetches from S3 in a stage.
func (m *Machines) downloaded(c task.Cost) float64 {
	if !m.Scratch.Remote {
		return 0
	}
	shards, copies := m.owned()
	bytes := c.Passes * float64(max(0, shards+copies-max(m.Resources.CacheRoom(), m.Resources.CacheSize)))
	if c.EachNeedsAll {
		bytes += float64(m.Size.Total() - shards)
	}
	return bytes
}
