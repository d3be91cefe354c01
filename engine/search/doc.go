// Package search finds the rows that are near to others, by Euclidean distance.
//
// [Nearest] and [Within] answer a few queries exactly. For all of a table's rows, hold them in a [Set]
// and have them [Meet] on Gram tiles: each other, or only those of their [Cells]. [KMeans] divides
// rows too. [Spacing] measures how far apart neighbours usually are. A [Scale] follows from it, and
// says which rows are copies, which [Link] finds, and which are near copies.
//
// Distances are squared throughout, and ties go to the lowest index or ID. Everything runs on
// the caller's goroutine. The queries and the rows must have one width.
package search
