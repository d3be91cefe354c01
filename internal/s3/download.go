package s3

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"

	"github.com/minio/minio-go/v7"
)

// Get returns a whole object and its ETag.
func (c *Client) Get(ctx context.Context, location string) (data []byte, etag string, err error) {
	for range 3 { // an object replaced during a cut download is read afresh
		d := &download{ctx: ctx, client: c, location: location}
		err = c.do(ctx, "open", location, func(s session, bucket, key string) error {
			if err := named(key); err != nil {
				return err
			}
			body, info, _, err := s.get(ctx, bucket, key, minio.GetObjectOptions{})
			if err == nil && info.ETag == "" && info.Size == 0 { // SeaweedFS, for a folder
				_ = body.Close()
				return minio.ErrorResponse{Code: minio.NoSuchKey}
			}
			d.body, d.etag, d.size, d.end = body, info.ETag, info.Size, info.Size
			return err
		})
		if err != nil {
			break
		}
		if d.end < 0 { // a proxy has dropped the length
			data, err = io.ReadAll(d.body)
		} else {
			data = make([]byte, d.end)
			_, err = io.ReadFull(d, data)
		}
		_ = d.Close()
		if err == nil {
			return data, d.etag, nil
		}
		if !errors.Is(err, ErrChanged) {
			break
		}
	}
	return nil, "", err
}

func (s session) get(ctx context.Context, bucket, key string, opts minio.GetObjectOptions) (io.ReadCloser, minio.ObjectInfo, http.Header, error) {
	body, info, header, err := s.GetObject(ctx, bucket, key, opts)
	return body, info, header, s.missingIfUnlisted(ctx, bucket, key, err)
}

// Range streams n bytes from off of an object, which they must lie within. The
// error matches ErrChanged if it has another size or ETag. An empty ETag stands
// for any, and then a missing object is fs.ErrNotExist.
func (c *Client) Range(ctx context.Context, location string, object Object, off, n int64) io.ReadCloser {
	return &download{ctx: ctx, client: c, location: location, etag: object.ETag, size: object.Size, off: off, end: off + n}
}

// A download asks again for the rest whenever its connection is cut. It compares each
// response's ETag, so it never splices two versions. If-Match would do that too, but some stores get it wrong.
type download struct {
	ctx      context.Context
	client   *Client
	location string
	etag     string // if empty, that of the first response
	size     int64
	off, end int64
	body     io.ReadCloser
}

func (d *download) Read(p []byte) (n int, err error) {
	if d.off >= d.end {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), d.end-d.off)]
	if d.body != nil {
		if n, err = d.advance(p); err == nil {
			return n, nil
		}
	}
	err = d.client.do(d.ctx, "read", d.location, func(s session, bucket, key string) (err error) {
		if d.body, err = d.request(s, bucket, key); err == nil {
			n, err = d.advance(p)
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) && d.etag != "" {
		err = &fs.PathError{Op: "read", Path: d.location, Err: ErrChanged}
	}
	return n, err
}

func (d *download) request(s session, bucket, key string) (io.ReadCloser, error) {
	var opts minio.GetObjectOptions
	if err := opts.SetRange(d.off, d.end-1); err != nil {
		return nil, configError{err}
	}
	body, info, header, err := s.get(d.ctx, bucket, key, opts)
	if err != nil {
		return nil, err
	}
	d.etag = cmp.Or(d.etag, info.ETag)
	_, total, _ := strings.Cut(header.Get("Content-Range"), "/")
	switch size, unknown := strconv.ParseInt(total, 10, 64); {
	case info.ETag != d.etag, unknown == nil && size != d.size, info.Size >= 0 && info.Size < d.end-d.off:
		err = minio.ErrorResponse{StatusCode: http.StatusPreconditionFailed}
	case info.Size >= 0 && info.Size != d.end-d.off:
		err = configErrorf("%s ignores the range of a request", s.EndpointURL())
	default:
		return body, nil
	}
	_ = body.Close()
	return nil, err
}

// advance reads from the open response, and fails only if it got nothing.
func (d *download) advance(p []byte) (int, error) {
	n, err := d.body.Read(p)
	d.off += int64(n)
	if err != nil {
		_ = d.Close()
	}
	if n > 0 {
		return n, nil
	}
	return 0, err
}

func (d *download) Close() error {
	if d.body != nil {
		_ = d.body.Close()
		d.body = nil
	}
	return nil
}
