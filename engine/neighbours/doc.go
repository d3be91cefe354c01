// Package neighbours judges each row of a table by its neighbours in a sample:
// how odd it is, how likely its label is wrong, and whether it lies in a pile of
// rows that are all but equal.
//
// [Fit] learns a [Model] from the sample, and [Model.Judge] then takes any rows,
// at a cost for each that does not grow with the table.
//
// Some of the sample are the reference rows, which are divided into 32 groups. A
// row's neighbours are the nearest of each group. They serve as well as its 32
// nearest rows would, and package search finds them much faster.
//
// As for package gram, centre the vectors first.
package neighbours
