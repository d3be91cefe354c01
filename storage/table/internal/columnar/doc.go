// Package columnar is what all formats decode into. A [Field] describes a column
// of a file, a [Scalar] says how one value is stored, and [Cells] collect a batch
// of one column's values, as numbers or as text, with the faults of its bad rows.
package columnar
