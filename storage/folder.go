package storage

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// temporaryPrefix starts the name of a file that is still being written.
const temporaryPrefix = ".embaudit-tmp-"

// folder is the back end for local paths.
type folder struct{}

func (folder) stat(_ context.Context, path string) (Object, error) {
	info, err := statFile(path)
	if err != nil {
		return Object{}, err
	}
	return describe("", info), nil
}

func describe(key string, info fs.FileInfo) Object {
	return Object{Key: key, Size: info.Size(), Version: fmt.Sprintf("%d-%d", info.ModTime().UnixNano(), changeTime(info))}
}

// statFile sees a path as S3 would: a folder, or a path through a file, is
// missing. It refuses pipes and devices, which opening would block on.
func statFile(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case absent(err), err == nil && info.IsDir():
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	case err == nil && !info.Mode().IsRegular():
		return nil, &fs.PathError{Op: "open", Path: path, Err: errors.New("not a regular file: save it to one first")}
	}
	return info, err
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (folder) list(ctx context.Context, dir, start string) ([]Object, error) {
	var objects []Object
	err := walk(ctx, dir, "", start, nil, func(key string, info fs.FileInfo) {
		if !strings.HasPrefix(info.Name(), temporaryPrefix) {
			objects = append(objects, describe(key, info))
		}
	})
	return objects, err
}

// walk visits the files below those entries of path that begin with start.
// Data sets are often made of links, so it follows them, except back into a
// parent. It visits a broken link too, so that a missing part of a data set
// fails when opened rather than vanishing.
func walk(ctx context.Context, path, key, start string, parents []fs.FileInfo, visit func(string, fs.FileInfo)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		info, err = os.Lstat(path)
	}
	switch {
	case absent(err):
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		if key != "" {
			visit(key[1:], info)
		}
		return nil
	case slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return nil
	}
	entries, err := os.ReadDir(path)
	if err != nil && !absent(err) {
		return err
	}
	parents = append(parents, info)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), start) {
			continue
		}
		if err := walk(ctx, filepath.Join(path, entry.Name()), key+"/"+entry.Name(), "", parents, visit); err != nil {
			return err
		}
	}
	return nil
}

func (folder) folders(_ context.Context, dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !absent(err) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(dir, entry.Name())); err == nil && info.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

func (folder) open(_ context.Context, path string, known *Object) (File, error) {
	if _, err := statFile(path); err != nil {
		return nil, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && known != nil && (info.Size() != known.Size || known.Version != "" && describe("", info).Version != known.Version) {
		err = &fs.PathError{Op: "open", Path: path, Err: ErrChanged}
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return localFile{f, info.Size()}, nil
}

type localFile struct {
	*os.File
	size int64
}

func (f localFile) Size() int64 { return f.size }

func (f localFile) Section(off, n int64) io.ReadCloser {
	return io.NopCloser(io.NewSectionReader(f, off, max(0, min(n, f.size-off))))
}

func (folder) get(_ context.Context, path string) ([]byte, error) {
	if _, err := statFile(path); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (folder) put(_ context.Context, path string, data [][]byte, sync bool) error {
	return replace(path, sync, func(f *os.File) error {
		w := bufio.NewWriter(f) // for parts that are small
		for _, part := range data {
			_, _ = w.Write(part) // Flush repeats the error
		}
		return w.Flush()
	})
}

func (folder) copy(_ context.Context, path, from string, sync bool) error {
	if _, err := statFile(from); err != nil {
		return err
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return replace(path, sync, func(f *os.File) error {
		_, err := f.ReadFrom(source) // which leaves it to the kernel where it can
		return err
	})
}

func (folder) move(_ context.Context, path, from string, sync bool) error {
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = os.Rename(from, path)
	}
	if err != nil {
		return writeError(path, err)
	}
	if sync {
		syncFolder(filepath.Dir(path))
	}
	return nil
}

// replace has fill write a temporary file, which then takes the place of path.
func replace(path string, sync bool, fill func(*os.File) error) error {
	dir := filepath.Dir(path)
	f, err := create(filepath.Join(dir, temporaryPrefix+rand.Text()))
	if err != nil {
		return writeError(path, err)
	}
	if err = fill(f); err == nil && sync {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
		return writeError(path, err)
	}
	if sync {
		syncFolder(dir)
	}
	return nil
}

// create makes a new file, and its folders if need be. Another process may
// prune a new folder while it is still empty, hence the loop.
func create(path string) (f *os.File, err error) {
	for range 16 {
		if f, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	return f, err
}

// writeError names the file the caller asked for, not the temporary one.
func writeError(path string, err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return &fs.PathError{Op: "write", Path: path, Err: err}
}

// syncFolder makes a rename durable where the file system can: many network
// mounts refuse to sync a folder.
func syncFolder(dir string) {
	if f, err := os.Open(dir); err == nil {
		_ = f.Sync()
		_ = f.Close()
	}
}

func (folder) delete(_ context.Context, root string, paths []string) error {
	for _, path := range paths {
		if info, err := os.Lstat(path); absent(err) || err == nil && info.IsDir() {
			continue
		}
		if err := os.Remove(path); err != nil && !absent(err) {
			return err
		}
		if path != root {
			prune(root, filepath.Dir(path))
		}
	}
	return nil
}

// prune removes dir and its parents below root for as long as they are empty.
func prune(root, dir string) {
	for dir != root && syscall.Rmdir(dir) == nil {
		dir = filepath.Dir(dir)
	}
}

func (folder) clear(_ context.Context, root, dir string) error {
	if info, err := os.Lstat(dir); absent(err) || err == nil && !info.IsDir() {
		return nil
	}
	// Freeing the pages of large files takes the kernel a while, so the cores share that.
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			group.Go(func() error { return os.Remove(path) })
		}
		return nil
	})
	_ = group.Wait() // RemoveAll reports what is left
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	prune(root, filepath.Dir(dir))
	return nil
}

func (f folder) sweep(ctx context.Context, root, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !absent(err) {
		return err
	}
	var paths []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), temporaryPrefix) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return f.delete(ctx, root, paths)
}
