// Package ingest is the step that reads the input, once, and leaves it as a dataset.
//
// The producer reads headers and the first rows, and cuts the input into splits.
// A task turns one split into shards, and keeps its share of the drift sample.
// The producer then goes through the outputs in order and numbers the rows, since
// a split of a text file cannot know how many come before it. Two rounds on the
// shards add the sample's supplement: sketches of more vectors, and the largest piles.
package ingest
