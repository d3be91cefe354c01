package cache

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/embaudit/embaudit/storage"
)

const (
	folderPattern = "embaudit-cache-*"
	sumBytes      = 8
)

// A disk is the cache's folder. Its files are never trusted: each read checks a sum.
type disk struct {
	ledger
	parent string

	making sync.Mutex
	dir    *os.File // locked for as long as this process lives
}

func newDisk(parent string, size int64) *disk {
	d := &disk{parent: cmp.Or(parent, os.TempDir())}
	d.capacity = cmp.Or(size, DefaultDiskSize(d.parent))
	d.evicted = func(key string) {
		if dir, err := d.folder(); err == nil {
			_ = os.Remove(filepath.Join(dir, fileName(key))) // it may never have been written
		}
	}
	return d
}

// DefaultDiskSize is half of the space that is free where dir is or would be.
func DefaultDiskSize(dir string) int64 {
	var stat unix.Statfs_t
	for unix.Statfs(dir, &stat) != nil && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return int64(stat.Bavail*uint64(stat.Bsize)) / 2
}

func fileName(key string) string { return fmt.Sprintf("%x", xxh3.HashString128(key).Bytes()) }

// folder returns the folder, which it makes on the first call.
func (d *disk) folder() (string, error) {
	d.making.Lock()
	defer d.making.Unlock()
	if d.dir != nil {
		return d.dir.Name(), nil
	}
	if err := os.MkdirAll(d.parent, 0o750); err != nil {
		return "", fmt.Errorf("cache folder: %w", err)
	}
	// Locking the parent keeps others from sweeping our folder before it is locked.
	if parent, err := lock(d.parent, unix.LOCK_EX); err == nil {
		defer parent.Close()
		sweep(d.parent)
	}
	dir, err := os.MkdirTemp(d.parent, folderPattern)
	if err == nil {
		d.dir, err = lock(dir, unix.LOCK_SH)
	}
	if err != nil {
		return "", fmt.Errorf("cache folder: %w", err)
	}
	return dir, nil
}

func lock(dir string, how int) (*os.File, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(f.Fd()), how); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// sweep removes the folders of killed processes, which hold no lock any more.
func sweep(parent string) {
	names, _ := fs.Glob(os.DirFS(parent), folderPattern)
	for _, name := range names {
		if dead, err := lock(filepath.Join(parent, name), unix.LOCK_EX|unix.LOCK_NB); err == nil {
			_ = os.RemoveAll(dead.Name()) // another user's is not ours to remove
			_ = dead.Close()
		}
	}
}

func (d *disk) open(key string, flag int) (*os.File, error) {
	dir, err := d.folder()
	if err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Join(dir, fileName(key)), flag, 0o600)
}

// readChecked reports whether it could read what writeChecked stored. It reuses the memory of data.
func (d *disk) readChecked(key string, data *[]byte) bool {
	if d.peek(key) == nil {
		return false
	}
	f, err := d.open(key, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Size() < sumBytes {
		return false
	}
	var sum uint64
	*data = slices.Grow((*data)[:0], int(info.Size()-sumBytes))[:info.Size()-sumBytes]
	_, err = io.ReadFull(f, *data)
	return err == nil && binary.Read(f, binary.LittleEndian, &sum) == nil && sum == xxh3.Hash(*data)
}

// writeChecked overwrites in place, since an item's size never changes and
// emptying its file would make the file system find new blocks in every round.
func (d *disk) writeChecked(key string, data []byte) error {
	f, err := d.open(key, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	// Truncating undoes damage that made it longer.
	return errors.Join(err, binary.Write(f, binary.LittleEndian, xxh3.Hash(data)), f.Truncate(int64(len(data))+sumBytes), f.Close())
}

func (d *disk) download(ctx context.Context, key string, store *storage.Store, object storage.Object) error {
	from, err := store.OpenKnown(ctx, object)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := d.open(key, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	body := from.Section(0, from.Size())
	_, err = io.Copy(to, body)
	return errors.Join(err, body.Close(), to.Close())
}

// store returns the folder as a Store, whose keys are those of [fileName].
func (d *disk) store() (*storage.Store, error) {
	dir, err := d.folder()
	if err != nil {
		return nil, err
	}
	store, err := storage.New(dir)
	if err != nil {
		return nil, err
	}
	return store.Unsynced(), nil
}

func (d *disk) close() error {
	d.making.Lock()
	defer d.making.Unlock()
	if d.dir == nil {
		return nil
	}
	return errors.Join(os.RemoveAll(d.dir.Name()), d.dir.Close())
}
