// Package findings says what the data consists of, and gives each row its
// findings: how odd it is, how doubtful its label is, and what it is a copy of.
//
// It ends the ingest stage by counting the labels and segments. Then it has three
// stages of its own:
//
//	reference  one task fits a model of package neighbours to a sample
//	findings   a task for each part judges its rows by the model
//	copies     rows with one hash meet, and a task for each part stores its columns
//
// Only the stage "findings" reads the vectors of all rows.
package findings
