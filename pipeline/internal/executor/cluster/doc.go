// Package cluster runs tasks on workers that meet the producer in Redis.
//
// asynq carries tasks and nothing else. It takes a minute or more to recover a
// dead worker's task, so its retries are off and recovery is the producer's.
// Redis may lose any key at any time: that costs time, never a result.
//
// A worker leases a numbered slot and keeps a card there that says who it is
// and what it is running. It serves two queues: its slot's, for the rounds
// whose parts it owns, and then the shared one. The next holder of a slot
// inherits the queue, so a task sent there names the epoch of the holder it is
// meant for, and any other hands it back.
//
// A producer leases its run's key, which holds a token that is new at each
// Dial. Workers run a task and report on it only while the key holds the task's
// token. So the tasks of a dead producer die with its lease, and no late report
// brings a finished run's keys back.
//
// Each sending of a task is an attempt with an ID of its own. The producer
// sends a task again when its attempt fails, is handed back, loses its worker,
// or is seen neither in a queue nor on a card. The first report that ends an
// attempt counts, and later ones are ignored.
//
// The keys, under embaudit:NAMESPACE, are
//
//	:slots            set of the slot numbers ever used
//	:slot:N           hash of the holder's epoch and card; expires
//	:run:ID           the producer's token; expires
//	:run:ID:TOKEN     stream of the workers' reports; expires
//	:bell             channel that wakes workers, or recalls a run's tasks
//	:vV:shared        asynq queue for any worker of protocol version V
//	:vV:slot:N        asynq queue for the holder of slot N
package cluster
