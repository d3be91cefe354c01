// Package text reads CSV, TSV, JSON, word vectors and lists of names. A sample of
// a file's first lines settles its delimiter, header and columns.
//
// UTF-8 that is not gzipped can be cut at any byte: a range of bytes has the rows
// that start in it. That takes each line for a row, so a cursor that finds a
// quoted cell running past its range fails with [format.ErrCut].
package text
