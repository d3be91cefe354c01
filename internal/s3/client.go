// Package s3 is the part of the S3 API that embaudit needs, on minio-go. The
// AWS SDK finds its settings and credentials. It rides out outages, and fails
// with errors that say what to change.
package s3

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// Limits of the S3 API.
const (
	maxSinglePut = 5 << 30
	maxDelete    = 1000
)

// A Client makes requests for s3://bucket/key locations. It is safe for concurrent use.
type Client struct {
	connection func() (*connection, error)
	conditions atomic.Int32 // how the server takes them, as far as is known
}

// clients holds a Client for each set of variables, so that a process shares
// its connections and its role's credentials.
var clients sync.Map

// FromEnvironment returns the Client that the environment describes. Faults in
// the settings are reported by its requests.
func FromEnvironment() *Client {
	settings := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return !strings.HasPrefix(pair, "AWS_") && !strings.HasPrefix(pair, "EMBAUDIT_S3_")
	})
	client, _ := clients.LoadOrStore(strings.Join(settings, "\x00"), &Client{connection: sync.OnceValues(func() (*connection, error) {
		c, err := connect()
		if err != nil {
			return nil, configError{err}
		}
		return c, nil
	})})
	return client.(*Client)
}

// Split returns the bucket and the key of a location.
func Split(location string) (bucket, key string, err error) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(location, "s3://"), "/")
	if strings.ContainsAny(bucket, ":@") {
		return "", "", configErrorf("an S3 location is s3://bucket/prefix: a host goes in AWS_ENDPOINT_URL, keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if err := errors.Join(s3utils.CheckValidBucketName(bucket), s3utils.CheckValidObjectNamePrefix(key)); err != nil {
		return "", "", configError{fmt.Errorf("%q: %w", location, err)}
	}
	return bucket, key, nil
}

// Object describes an object. A Key that ends in a slash is a folder.
type Object struct {
	Key  string
	Size int64
	ETag string
}

// named reports a folder or a bucket's root as a missing object, without asking.
func named(key string) error {
	if strings.TrimSpace(key) == "" || strings.HasSuffix(key, "/") {
		return minio.ErrorResponse{Code: minio.NoSuchKey}
	}
	return nil
}

// Stat describes the object at location.
func (c *Client) Stat(ctx context.Context, location string) (object Object, err error) {
	err = c.do(ctx, "open", location, func(s session, bucket, key string) error {
		if err := named(key); err != nil {
			return err
		}
		info, err := s.StatObject(ctx, bucket, key, minio.StatObjectOptions{})
		// The answer to a HEAD has no body to give the reason, such as an expired token.
		if status := minio.ToErrorResponse(err).StatusCode; status == http.StatusBadRequest || status == http.StatusForbidden {
			var body io.ReadCloser
			if body, info, _, err = s.get(ctx, bucket, key, minio.GetObjectOptions{}); err == nil {
				_ = body.Close()
			}
		}
		object = Object{Key: key, Size: info.Size, ETag: info.ETag}
		return err
	})
	return object, err
}

// Put writes an object. Without TLS the body is hashed on its way, unless it
// carries a checksum of its own.
func (c *Client) Put(ctx context.Context, location string, data []byte, checksummed bool) error {
	return c.put(ctx, location, data, minio.PutObjectOptions{DisableContentSha256: checksummed})
}

func (c *Client) put(ctx context.Context, location string, data []byte, opts minio.PutObjectOptions) error {
	// An upload in parts drops its conditions, and leaves unseen parts behind when killed.
	opts.DisableMultipart = int64(len(data)) <= maxSinglePut
	// The type lets a browser show a report straight from the bucket.
	opts.ContentType = contentTypes[path.Ext(location)]
	return c.do(ctx, "write", location, func(s session, bucket, key string) error {
		opts.SendContentMd5 = s.needsMD5
		_, err := s.Client.PutObject(ctx, bucket, key, bytes.NewReader(data), int64(len(data)), opts)
		return err
	})
}

// Copy has the server copy an object of up to 5 GiB.
func (c *Client) Copy(ctx context.Context, location, from string) error {
	fromBucket, fromKey, err := Split(from)
	if err != nil {
		return err
	}
	err = c.do(ctx, "copy "+from+" to", location, func(s session, bucket, key string) error {
		_, err := s.Client.CopyObject(ctx, minio.CopyDestOptions{Bucket: bucket, Object: key}, minio.CopySrcOptions{Bucket: fromBucket, Object: fromKey})
		return err
	})
	// For a missing source, older Ceph answers 403 and SeaweedFS 400.
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrAway) {
		if _, absent := c.Stat(ctx, from); errors.Is(absent, fs.ErrNotExist) {
			return absent
		}
	}
	return err
}

var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".csv":  "text/csv; charset=utf-8",
	".json": "application/json",
}

// Delete removes objects, all of one bucket. A missing one is not an error.
func (c *Client) Delete(ctx context.Context, locations ...string) error {
	for batch := range slices.Chunk(locations, maxDelete) {
		objects := make([]minio.ObjectInfo, 0, len(batch))
		for _, location := range batch {
			_, key, err := Split(location)
			if err != nil {
				return err
			}
			if key != "" {
				objects = append(objects, minio.ObjectInfo{Key: key})
			}
		}
		err := c.do(ctx, "delete", batch[0], func(s session, bucket, _ string) error {
			results, err := s.RemoveObjectsWithIter(ctx, bucket, slices.Values(objects), minio.RemoveObjectsOptions{})
			if err != nil {
				return err
			}
			for result := range results {
				if minio.ToErrorResponse(result.Err).Code != minio.NoSuchKey {
					err = cmp.Or(err, result.Err)
				}
			}
			return cmp.Or(err, ctx.Err())
		})
		if err != nil {
			return err
		}
	}
	return nil
}
