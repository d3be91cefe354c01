package storage

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"strings"

	"github.com/embaudit/embaudit/internal/s3"
)

// bucket is the back end for s3:// locations.
type bucket struct{ client *s3.Client }

func (b bucket) stat(ctx context.Context, location string) (Object, error) {
	object, err := b.client.Stat(ctx, location)
	return Object{Size: object.Size, Version: object.ETag}, err
}

// isFolder also matches the empty objects by which consoles and Hadoop mark a folder.
func isFolder(object s3.Object) bool { return strings.HasSuffix(object.Key, "/") }

func (b bucket) list(ctx context.Context, location, start string) ([]Object, error) {
	listed, err := b.client.List(ctx, location, start)
	var objects []Object
	for _, object := range listed {
		if !isFolder(object) {
			objects = append(objects, Object{Key: object.Key, Size: object.Size, Version: object.ETag})
		}
	}
	return objects, err
}

func (b bucket) folders(ctx context.Context, location string) ([]string, error) {
	listed, err := b.client.Children(ctx, location)
	var names []string
	for _, object := range listed {
		if isFolder(object) && object.Key != "/" {
			names = append(names, strings.TrimSuffix(object.Key, "/"))
		}
	}
	return names, err
}

func (b bucket) open(ctx context.Context, location string, known *Object) (File, error) {
	if known == nil {
		found, err := b.stat(ctx, location)
		if err != nil {
			return nil, err
		}
		known = &found
	}
	return remoteFile{ctx, b.client, location, s3.Object{Size: known.Size, ETag: known.Version}}, nil
}

type remoteFile struct {
	ctx      context.Context
	client   *s3.Client
	location string
	object   s3.Object
}

func (f remoteFile) Size() int64 { return f.object.Size }

func (f remoteFile) Section(off, n int64) io.ReadCloser {
	return f.client.Range(f.ctx, f.location, f.object, off, max(0, min(n, f.Size()-off)))
}

func (f remoteFile) ReadAt(p []byte, off int64) (int, error) {
	if off < 0 {
		return 0, &fs.PathError{Op: "read", Path: f.location, Err: fs.ErrInvalid}
	}
	present := max(0, min(int64(len(p)), f.Size()-off))
	section := f.Section(off, present)
	defer section.Close()
	n, err := io.ReadFull(section, p[:present])
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (remoteFile) Close() error { return nil }

func (b bucket) get(ctx context.Context, location string) ([]byte, error) {
	data, _, err := b.client.Get(ctx, location)
	return data, err
}

func (b bucket) put(ctx context.Context, location string, data [][]byte, sync bool) error {
	if len(data) != 1 {
		data = [][]byte{bytes.Join(data, nil)}
	}
	return b.client.Put(ctx, location, data[0], !sync)
}

func (b bucket) copy(ctx context.Context, location, from string, _ bool) error {
	return b.client.Copy(ctx, location, from)
}

func (b bucket) move(ctx context.Context, location, from string, _ bool) error {
	if err := b.client.Copy(ctx, location, from); err != nil {
		return err
	}
	return b.client.Delete(ctx, from)
}

func (b bucket) delete(ctx context.Context, _ string, locations []string) error {
	return b.client.Delete(ctx, locations...)
}

func (b bucket) clear(ctx context.Context, root, location string) error {
	objects, err := b.client.List(ctx, location, "")
	if err != nil {
		return err
	}
	locations := make([]string, len(objects))
	for i, object := range objects {
		locations[i] = Join(location, object.Key)
	}
	return b.delete(ctx, root, locations)
}

// sweep has nothing to do, as a cut upload leaves no trace.
func (bucket) sweep(context.Context, string, string) error { return nil }
