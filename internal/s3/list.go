package s3

import (
	"context"
	"strings"

	"github.com/minio/minio-go/v7"
)

// List returns the objects at any depth in the folder at location whose keys,
// relative to it, begin with start.
func (c *Client) List(ctx context.Context, location, start string) ([]Object, error) {
	return c.list(ctx, location, start, "")
}

// Children returns the objects and folders directly in the folder at location.
func (c *Client) Children(ctx context.Context, location string) ([]Object, error) {
	return c.list(ctx, location, "", "/")
}

// list retries each page by itself, so that a long listing outlasts any number of brief faults.
func (c *Client) list(ctx context.Context, location, start, delimiter string) (objects []Object, err error) {
	for token, more := "", true; more; {
		err := c.do(ctx, "list", location, func(s session, bucket, folder string) error {
			if folder != "" {
				folder = strings.TrimSuffix(folder, "/") + "/"
			}
			page, err := s.page(ctx, bucket, folder+start, token, delimiter, 0)
			if err != nil {
				return err
			}
			for _, prefix := range page.CommonPrefixes {
				page.Contents = append(page.Contents, minio.ObjectInfo{Key: prefix.Prefix})
			}
			for _, info := range page.Contents {
				if key := strings.TrimPrefix(info.Key, folder); key != "" {
					objects = append(objects, Object{Key: key, Size: info.Size, ETag: strings.Trim(info.ETag, `"`)})
				}
			}
			token, more = page.NextContinuationToken, page.IsTruncated
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// page returns one page of a listing. The only call of minio-go that takes a
// continuation token takes no context, so a cancelled one is left to end alone.
func (s session) page(ctx context.Context, bucket, prefix, token, delimiter string, limit int) (minio.ListBucketV2Result, error) {
	var page minio.ListBucketV2Result
	done := make(chan error, 1)
	go func() {
		var err error
		page, err = s.ListObjectsV2(bucket, prefix, "", token, delimiter, limit)
		done <- err
	}()
	select {
	case err := <-done:
		return page, err
	case <-ctx.Done():
		return minio.ListBucketV2Result{}, ctx.Err()
	}
}

// missingIfUnlisted turns a denied read into NoSuchKey if a listing shows no such
// object. Under a policy for "data/*", S3 denies a read of "data", which is how a
// folder is told from a file, and may deny one of "data/missing" as well.
func (s session) missingIfUnlisted(ctx context.Context, bucket, key string, err error) error {
	denied := func(err error) bool { return minio.ToErrorResponse(err).Code == minio.AccessDenied }
	if !denied(err) {
		return err
	}
	for _, prefix := range []string{key, key + "/"} {
		switch page, listErr := s.page(ctx, bucket, prefix, "", "", 1); {
		case denied(listErr):
		case listErr != nil:
			return listErr
		case len(page.Contents) > 0 && page.Contents[0].Key == key:
			return err
		default:
			return minio.ErrorResponse{Code: minio.NoSuchKey}
		}
	}
	return err
}
