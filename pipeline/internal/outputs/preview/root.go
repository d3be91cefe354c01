package preview

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/embaudit/embaudit/internal/s3"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
)

// Root returns the folder that preview paths may lead into: the spec's, or
// else the data's own. A glob's is the part before its first wildcard.
func Root(ctx context.Context, data spec.Data) (string, error) {
	if data.PreviewRoot != "" {
		return data.PreviewRoot, nil
	}
	store, err := storage.New(data.Path)
	if err != nil {
		return "", err
	}
	if _, err := store.Stat(ctx, ""); !errors.Is(err, fs.ErrNotExist) {
		return storage.Dir(data.Path), err // it is a file
	}
	wildcard := strings.IndexAny(data.Path, "*?[{")
	if wildcard < 0 {
		return data.Path, nil
	}
	objects, err := store.List(ctx, "")
	if len(objects) > 0 || err != nil { // a folder with an odd name
		return data.Path, err
	}
	return storage.Dir(data.Path[:wildcard+1]), nil
}

// read returns the file that name leads to, relative to root or in full, or
// nil if that is outside root, missing, unreadable or too large. Only an outage
// is an error, since it must not change the audit. It calls admit with the size before it reads.
func read(ctx context.Context, root, name string, admit func(size int64)) ([]byte, error) {
	if !storage.IsS3(root) {
		return readFile(root, name, admit), nil
	}
	data, err := readObject(ctx, root, name, admit)
	if errors.Is(err, s3.ErrAway) {
		return nil, err
	}
	return data, nil
}

func readFile(root, name string, admit func(int64)) []byte {
	if filepath.IsAbs(name) {
		folder, err := filepath.Abs(root)
		if err != nil {
			return nil
		}
		if name, err = filepath.Rel(folder, name); err != nil {
			return nil
		}
	}
	// An os.Root refuses any way out, by ".." or by a symbolic link.
	folder, err := os.OpenRoot(root)
	if err != nil {
		return nil
	}
	defer folder.Close()
	file, err := folder.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe would block
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := readAll(file, info.Size(), admit)
	return data
}

func readObject(ctx context.Context, root, name string, admit func(int64)) ([]byte, error) {
	key, ok := objectKey(root, name)
	if !ok {
		return nil, nil
	}
	store, err := storage.New(root)
	if err != nil {
		return nil, err
	}
	file, err := store.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAll(io.NewSectionReader(file, 0, file.Size()), file.Size(), admit)
}

// objectKey returns name as a key below the S3 prefix root. The key has no dot
// segments, which a proxy on the way might resolve.
func objectKey(root, name string) (key string, ok bool) {
	key = strings.TrimPrefix(name, strings.TrimSuffix(root, "/")+"/")
	if strings.Contains(key, "://") {
		return "", false
	}
	key = path.Clean(key)
	return key, key != "." && fs.ValidPath(key) && !strings.Contains(key, `\`)
}

func readAll(r io.Reader, size int64, admit func(int64)) ([]byte, error) {
	if size > maxBytes {
		return nil, nil
	}
	admit(size)
	data := make([]byte, size)
	if _, err := io.ReadFull(r, data); err != nil {
		return nil, err
	}
	return data, nil
}
