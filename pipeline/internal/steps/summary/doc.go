// Package summary is the step that finds prototypes and criticisms, by MMD-critic.
//
// Its stages, in order: gamma chooses the kernel's width; group sorts the rows by
// label, under per_label; tiles, or landmarks and nystrom, sum the kernel; means
// gives each row its kernel mean; given has it meet the rows that count as picked;
// prototypes and criticisms take a round for each pick, with polish between them;
// refine narrows down the criticisms that estimates suggest; coverage and holdout
// measure how well the prototypes stand for the data, and the former settles those criticisms.
//
// Estimates take shortcuts, such as a sample and the compact copy of the shards.
// The file slack.go decides which.
package summary
