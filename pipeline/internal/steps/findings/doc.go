// Package findings says what the data consists of, and judges each row by its neighbours:
// how odd it is, how doubtful its label is, and which of its copies to keep.
//
// It ends the ingest stage by counting the labels and segments. Then it has two stages of its own:
//
//	labels    one task fits a model of package doubt to a sample, if there are labels to check
//	findings  a task for each part judges its rows, the rows of each set of copies meet, and a task for each part stores its columns
package findings
