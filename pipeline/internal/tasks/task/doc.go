// Package task is what the steps of an audit are built on: kinds of task, their
// stored outputs, their errors and their memory.
//
// A [Runner] is the producer's side and a [Worker] is the tasks' side. They
// share nothing but payloads and the scratch store, so the same code runs in
// one process and on a cluster.
//
// A task's output is stored under a digest of its input, and inputs name
// earlier outputs by those keys. So a key depends on all that went into it, a
// rerun finds the work that is done, and a changed input never meets stale
// work. Tasks are cut by the data and the spec alone, and outputs are merged in
// the order of the tasks, so scheduling cannot change a result.
package task

// Version changes whenever a payload, a stored output or the arithmetic behind
// one does. Workers refuse tasks of another version, and scratch written by
// another version is computed again. A test compares [Schema] with the record
// of this version in pipeline/testdata.
const Version = 7
