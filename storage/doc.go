// Package storage reads and writes objects in a local folder or under an S3
// prefix, through one type that behaves the same on both.
//
// A location is a local path or s3://bucket/prefix. A key is a slash-separated
// name below a location. Both are plain text: nothing in them is decoded,
// expanded or matched as a pattern.
//
// Writes are atomic: a reader sees the old object or the new one, even if the
// writer is killed. An error for something missing matches [io/fs.ErrNotExist].
//
// S3 is configured by the usual AWS_* variables and profile files. Requests are
// retried through an outage for a minute, or for EMBAUDIT_S3_TIMEOUT, and a
// warning goes to the default [log/slog] logger.
package storage
