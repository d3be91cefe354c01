// Package search finds the rows that are near to others, by Euclidean distance.
//
// [Nearest] and [Within] are exact. They subtract coordinates, so copies are at
// exactly 0, and the rows need not be centred. [Groups] is for a whole table of
// queries, which may be compact rows: it finds the nearest of each group on Gram
// tiles. [KMeans] divides rows into cells. [Spacing] measures how far apart
// neighbours usually are, which is the scale that defines [Piles] of copies.
//
// Distances are squared throughout, and ties go to the lowest index. Everything runs on
// the caller's goroutine. The queries and the rows must have one width.
package search
