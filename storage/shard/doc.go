// Package shard stores rows as Arrow files that workers can load quickly.
//
// A shard is an uncompressed Arrow IPC file with one record batch and the
// columns id and label (when the input has them), row and vector. Any Arrow
// library opens it. Its [Entry] says where each column lies
// and what its checksum is, so a column is read straight into place, checked,
// without touching the others.
package shard
