// Package stage holds the steps of an audit, a file to each: what tasks a
// step makes, what a task does, and how the outputs merge.
//
// A [Runner] is the producer's side and a [Worker] is the tasks' side. They
// share nothing but task payloads and the scratch store, so the same code runs
// in one process and on a cluster.
//
// A task's output is stored under a digest of its input, and inputs name
// earlier outputs by those keys. So a key depends on all that went into it, a
// rerun finds the work that is done, and a changed input never meets stale
// work. Tasks are cut by the data and the spec alone, and outputs are merged in
// the order of the tasks, so scheduling cannot change a result.
package stage

// Version changes whenever a payload, a stored output or the arithmetic behind
// one does. Workers refuse tasks of another version, and scratch written by
// another version is computed again.
const Version = 1
