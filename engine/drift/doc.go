// Package drift tells whether two samples of vectors come from one distribution,
// and where they differ.
//
// [Test] bets on telling the samples apart, and so gives a verdict with a known
// chance of a false alarm. [Measure] gives the size of the difference, as the
// maximum mean discrepancy (MMD), and the rows that show it.
//
// Give each distinct vector once: copies within a sample look like a difference
// from the other. Keep the rows that both samples hold, or additions and
// deletions are hidden. The vectors need not be centred.
package drift
