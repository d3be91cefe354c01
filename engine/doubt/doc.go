// Package doubt says how likely a row's label is wrong, from the labels of its neighbours and
// a linear discriminant.
//
// [Fit] learns a [Model] from a sample, and [Model.Judge] then takes any row, at a cost that does
// not grow with the table. As for package gram, centre the vectors first.
package doubt
