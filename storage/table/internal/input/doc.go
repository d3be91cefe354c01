// Package input reads the bytes of one file, on disk or in S3, in few requests
// and bounded memory. There are three ways, by how much is wanted:
//
//   - [File.Bytes] for a header. It reads a little around what is asked for.
//   - [File.Preload] for many small parts. It joins them and fetches them at once.
//   - A [Window] for a column of any length. It streams.
package input
