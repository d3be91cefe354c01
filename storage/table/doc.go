// Package table reads embeddings from the files that people save them in, on
// disk or in S3, as a stream of row batches.
//
// It reads Parquet, Arrow IPC, .npy, .npz, safetensors, .fvecs, CSV, TSV and
// JSON Lines, as one file or as a folder or glob of them. [Open] reads headers
// and chooses the columns; [Table.Scan] then streams the rows in memory that
// does not grow with their number.
//
// Every fault of the input is an [*Error], which says where it lies. Any other
// error, such as a failed read or a file that changed after Open, may go away
// on another attempt. A scan that ends without an error has seen every row.
package table
