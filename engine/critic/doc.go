// Package critic picks prototypes and criticisms by MMD-critic (Kim, Khanna and
// Koyejo, 2016).
//
// Let μ_j be the kernel mean of row j, S the rows chosen so far, and s_j the sum
// of k(x_i,x_j) over i in S. The next prototype maximises (|S|+1)·μ_j - s_j,
// which lowers the maximum mean discrepancy (MMD) between S and the data the most.
// Criticisms are then the rows where the witness μ_j - s_j/|S| is largest, kept
// apart by a [Regularizer]. Ties go to the lowest row. Rows of different groups
// have a kernel value of 0.
//
// [Select] does all this in memory. For data in pieces, keep a [Shard] for each
// piece and one [History]: in each round, ask every shard for its [Shard.Best],
// and [History.Add] the one that [Pick.Beats] the others. Given the same means,
// the picks do not depend on how the rows are split. A shard can also work on
// [Rows.Compact], of which it reads a quarter as much.
//
// [Polish] then trades a little MMD for prototypes that lie nearer to their rows.
package critic
