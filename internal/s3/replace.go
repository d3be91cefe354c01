package s3

import (
	"context"
	"errors"
	"io/fs"

	"github.com/minio/minio-go/v7"
)

// The ways in which servers take a write's condition, best first.
const (
	quotedETags = iota
	bareETags   // Ceph
	noConditions
)

// Replace writes an object only if its ETag is etag or, for an empty etag,
// only if there is none. Otherwise the error matches ErrChanged, as it may also
// when the write succeeded and its reply was lost. A server that refuses
// conditions gets none, and so acts as one that ignores them.
func (c *Client) Replace(ctx context.Context, location string, data []byte, etag string) error {
	for way := c.conditions.Load(); ; way++ {
		err := c.put(ctx, location, data, condition(etag, way))
		switch {
		case err == nil && way > c.conditions.Load():
			c.conditions.Store(way)
		case errors.Is(err, fs.ErrNotExist):
			return &fs.PathError{Op: "write", Path: location, Err: ErrChanged}
		case way == noConditions:
		case errors.Is(err, errNotImplemented):
			way = noConditions - 1
			continue
		case errors.Is(err, ErrChanged) && !errors.Is(err, errConflict) && etag != "":
			// Only a refusal of a condition that holds shows a fault of the server.
			if object, failure := c.Stat(ctx, location); failure == nil && object.ETag == etag {
				continue
			}
		}
		return err
	}
}

func condition(etag string, way int32) (opts minio.PutObjectOptions) {
	switch {
	case way == noConditions:
	case etag == "":
		opts.SetMatchETagExcept("*")
	default:
		if opts.SetMatchETag(etag); way == bareETags {
			opts.Header()["If-Match"][0] = etag // minio-go always quotes, but shares this slice
		}
	}
	return opts
}
