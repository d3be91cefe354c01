package lock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/embaudit/embaudit/storage"
)

// A fileLock is an flock, which the kernel drops when its holder dies. It
// counts only while its file is still at the path, so the holder can remove it.
type fileLock struct {
	file  *os.File
	floor string // the folders below it go with the lock, if empty
}

func acquireFile(ctx context.Context, path, base string, c claim) (lock, error) {
	l := &fileLock{floor: floor(base)}
	var err error
	// `producer status` holds the lock for an instant, and so does a dying process.
	for range 10 {
		if err = l.try(ctx, path, c); err == nil {
			return l, nil
		}
		if !errors.Is(err, ErrBusy) && !errors.Is(err, fs.ErrNotExist) || sleep(ctx, 30*time.Millisecond) != nil {
			break
		}
	}
	l.prune(filepath.Dir(path))
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EROFS) {
		err = fmt.Errorf("%w: cannot write to %s: %w", storage.ErrConfig, base, err)
	}
	return nil, err
}

// floor returns the deepest folder, from dir up, that exists and is the user's.
func floor(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); err == nil && !strings.HasPrefix(filepath.Base(dir), hidden) {
			break
		}
	}
	return dir
}

func (l *fileLock) try(ctx context.Context, path string, c claim) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if l.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666); err != nil {
		return err
	}
	if err = flock(l.file, syscall.LOCK_EX); err == nil {
		err = l.check(ctx)
	}
	if errors.Is(err, ErrLost) {
		err = ErrBusy // the last holder removed the file after it was opened here
	}
	if err == nil {
		err = l.file.Truncate(0)
	}
	if err == nil {
		_, err = l.file.Write(c.marshal())
		err = unlessFull(err)
	}
	if err != nil {
		_ = l.file.Close()
	}
	return err
}

func flock(file *os.File, how int) error {
	switch err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB); {
	case err == nil:
		return nil
	case errors.Is(err, syscall.EWOULDBLOCK):
		return ErrBusy
	default:
		return fmt.Errorf("lock %s: %w: out and work need a file system with flock, or S3", file.Name(), err)
	}
}

func (l *fileLock) check(context.Context) error {
	mine, err := l.file.Stat()
	if err != nil {
		return err
	}
	current, err := os.Stat(l.file.Name())
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(mine, current) {
		return fmt.Errorf("%s: %w", l.file.Name(), ErrLost)
	}
	return err
}

func (l *fileLock) release(ctx context.Context) (err error) {
	if l.check(ctx) == nil {
		err = os.Remove(l.file.Name())
	}
	err = errors.Join(err, l.file.Close())
	l.prune(filepath.Dir(l.file.Name()))
	return err
}

func (l *fileLock) prune(dir string) {
	for len(dir) > len(l.floor) && syscall.Rmdir(dir) == nil {
		dir = filepath.Dir(dir)
	}
}

func fileHeld(path string) (bool, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	if err = flock(file, syscall.LOCK_SH); errors.Is(err, ErrBusy) {
		return true, nil
	}
	return false, err
}
