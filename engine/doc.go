// Package engine is the root of embaudit's mathematics. Its packages work on
// slices: they do no I/O, and whatever is random takes its source as an argument.
//
//   - gram computes sums and columns of the Gaussian kernel without storing its matrix.
//   - compact does the same on vectors that are rounded to bytes.
//   - critic picks prototypes and criticisms (MMD-critic).
//   - search finds the nearest rows, k-means cells and piles of copies.
//   - neighbours finds outliers and doubtful labels.
//   - importance tests which concepts a score depends on, with the games of
//     betting and the draws of sampler.
//   - drift tests whether two samples differ.
package engine
