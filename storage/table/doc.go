// Package table reads embeddings from the files that people save them in, on
// disk or in S3, as a stream of row batches.
//
// It reads Parquet, Arrow IPC, .npy, .npz, safetensors, .fvecs, CSV, TSV, JSON
// and word vectors, as one file or as a folder or glob of them. [Open] reads headers
// and chooses the columns; [Table.Scan] then streams the rows in memory that
// does not grow with their number.
//
// To read in parallel, divide a table with [Table.Splits], send it to other
// processes with [Table.MarshalBinary], read each split with [Table.ScanSplit],
// and go through the results in order with [Table.Place]. That gives the rows,
// numbers and errors of one Scan.
//
// Every fault of the input is an [*Error], which says where it lies. Any other
// error, such as a failed read or a file that changed after Open, may go away
// on another attempt. A scan that ends without an error has seen every row.
package table
