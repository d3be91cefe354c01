// Package format is the interface between a table and the formats of its files.
//
// A [Format] parses a file's header into a [Reader]. That gives the file's
// [Layout], from which the table plans its splits, and opens a [Cursor] on any
// [Span] that the layout allows. To add a format, implement these in a package of
// its own and list it in the table's formats.go.
package format
