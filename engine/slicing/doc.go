// Package slicing finds kinds of row on which a model errs unusually often.
//
// [Search] proposes slices from some of the rows, [Assign] puts any row into its
// slice, and [Confirm] bets on rows that the search never saw. So the search may
// try whatever it likes: it can lose slices, but it cannot make false ones.
package slicing
