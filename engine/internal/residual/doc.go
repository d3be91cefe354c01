// Package residual tests concepts by betting on every row of a table.
//
// The rows are dealt into cells, and the cells into two halves. For a conditional
// test, each half learns to predict the concept and the score from the other
// concepts, with features that it searches for. The bets are on the products of the
// residuals in the other half, cell by cell. Where the two halves' predictions
// differ, something has not been learnt, and the bettor pays a margin for it.
//
// The global and local tests play the same game on payoffs of their own.
// docs/methods.md gives the method in full, and what is proved about it.
package residual
