// Package mistakes is the step "errors". It says of each row whether the model got it wrong, counts
// those rows by label, segment and prototype, and finds the slices in which they gather.
//
// A hash puts each group of rows on one of two sides. The search sees a bounded sample of
// one side, and the bets that confirm a slice see only the other. Of a set of near copies,
// only the first row takes part in either.
package mistakes
