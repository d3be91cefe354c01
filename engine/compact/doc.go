// Package compact computes on vectors that are rounded to a byte a coordinate.
// They take a quarter of the memory, and their products are several times as fast.
//
// Rounding keeps a vector's length, and turns it by about 2% of that length. All
// that follows is what package gram would give for the rounded vectors, so an error
// is never worse than that small move of the data. Whether the move is small is for
// the caller to judge, from [Rows.Vectors]. Centre the data first.
//
// The many vectors of a table are [Rows], and the few that they all meet are
// [Probes]. Both are safe for concurrent use. Functions panic if lengths or widths
// do not fit.
package compact
