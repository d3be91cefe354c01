// Package dataset is an audit's rows as ingest leaves them in scratch: shards,
// a side file for each, and the manifest that lists them.
//
// A row has a number, which counts through the input, and a position, which
// counts through the shards. They differ when bad rows were skipped, and when
// the rows are grouped by label.
//
// A part is a few shards that stay on one worker. Tasks on a part go to that
// worker, and a round gives each worker its parts.
package dataset
