// Package doubt says how likely a row's label is wrong, going by its neighbours, and whether
// the vectors predict the labels well enough to say.
//
// There is a checker for each kind of label: [Classes], [Sets] and [Quantity]. Each is fitted to a
// sample, and then judges any row at a cost that does not grow with the table. Each can go through
// package gob, and is safe for concurrent use. As for package gram, centre the vectors first.
package doubt
