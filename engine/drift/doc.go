// Package drift tells whether two tables of vectors come from one population,
// and where they differ.
//
// [Compare] gives the verdict. It divides a wealth of 1 among four bettors, and
// detects drift when together they have 1/α:
//
//   - new_kinds bets on small neighbourhoods in which nearly all vectors are tonight's.
//   - balance bets on the counts in cells that k-means chose without knowing the nights.
//   - pile bets on vectors that many of tonight's rows share, and few of the baseline's.
//   - overall plays [Test], which suits a shift of all rows.
//
// If the rows of both tables are drawn independently from one distribution, no bet
// is favourable, so drift is detected with probability at most α. Rows are often
// not independent. So all bettors but pile count copies, bursts and the clumps that the baseline shows once, and
// pile bets only on piles that outgrow those in the baseline. The level under
// such dependence is measured, not proved.
//
// [Measure] gives the size of the difference, as the maximum mean discrepancy
// (MMD), and the rows that show it.
//
// Give each distinct vector once. Keep the vectors that both tables hold, or
// additions and deletions are hidden. They need not be centred.
package drift
