// Package ingest is the step that parses the input, once, and leaves it as a dataset.
//
// The producer reads headers and the first rows, and cuts the input into splits.
// A task turns one split into shards, and keeps its share of the drift sample.
// The producer then goes through the outputs in order and numbers the rows, since
// a split of a text file cannot know how many come before it. A draw from the
// shards then adds what else the drift test needs: sketches of more vectors, and the largest piles.
package ingest
