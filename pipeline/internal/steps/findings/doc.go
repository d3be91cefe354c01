// Package findings says what the data consists of, and gives each row its
// findings: how odd it is, how doubtful its label is, and what it is a copy of.
//
// It ends the ingest stage by counting the labels and segments. Then it has five
// stages of its own:
//
//	sample     the workers draw a bounded sample, and store their shares of it
//	reference  one task fits a model of package neighbours to it
//	findings   a task for each part judges its rows, and stores a record of each
//	copies     the records are tallied by hash, and each file learns which of its hashes repeat
//	table      a task for each file of the per-row table writes it, and reports its notable rows
//
// Only the stage "findings" reads the vectors of all rows.
package findings
