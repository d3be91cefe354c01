// Package cluster runs tasks on workers that meet the producer in Redis.
//
// Package queue carries tasks and nothing else: the producer decides who runs
// what, and recovers from faults. Redis may lose any key at any time, which
// costs time and never a result.
//
// A worker leases a numbered slot and keeps its status there: who it is and
// what it is running. It serves that slot's queue. The next holder of a slot
// inherits the queue, so a task names the worker that it is meant for by its
// epoch, a random ID of the process, and any other worker hands it back.
//
// A producer leases its run's key, which holds a token that is new at each
// Dial. Workers run a task and report on it only while the key holds the task's
// token. So the tasks of a dead producer die with its lease, and no late report
// brings a finished run's keys back.
//
// Each sending of a task is an attempt with an ID of its own. The producer
// sends a task again when its attempt fails, is handed back, loses its worker,
// is seen neither in a queue nor in a status, takes far longer than its like,
// or stalls (stall.go). The first attempt to succeed counts, and any other is
// stopped. A worker that is itself the cause is set aside (aside.go).
//
// Which worker gets a task is decided without I/O, in placement.go (who holds
// what), schedule.go and takeover.go (Run) and round.go (Round).
//
// The keys, under embaudit:NAMESPACE, are
//
//	:slots            set of the slot numbers ever used
//	:slot:N           hash of the holder's epoch and status; expires
//	:run:ID           the producer's token; expires
//	:run:ID:TOKEN     stream of the workers' reports; expires
//	:bell             channel of notices to all workers
//	:vV:slot:N        queue for the holder of slot N, in protocol version V
package cluster
