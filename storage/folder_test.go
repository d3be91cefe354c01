package storage_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/storage"
)

func TestLinksAreListedButNotCleared(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	put(t, s, "blobs/one", "data/plain")
	for link, target := range map[string]string{"file": "../blobs/one", "folder": "../blobs", "loop": ".", "broken": "nowhere"} {
		check(t, os.Symlink(target, filepath.Join(dir, "data", link)))
	}
	wantKeys(t, s, "data", "data/broken", "data/file", "data/folder/one", "data/plain")
	check(t, s.Clear(t.Context(), "data/folder"))
	check(t, s.Clear(t.Context(), "data"))
	wantKeys(t, s, "", "blobs/one")
}

func TestTemporaryFilesAreHiddenAndSwept(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	put(t, s, "notes.tmp")
	leftover := filepath.Join(dir, ".embaudit-tmp-ABC")
	check(t, os.WriteFile(leftover, nil, 0o600))
	wantKeys(t, s, "", "notes.tmp")
	check(t, s.Sweep(t.Context(), ""))
	_, err := os.Stat(leftover)
	wantMissing(t, leftover, err)
	wantKeys(t, s, "", "notes.tmp")
}

func TestPutWhileFoldersArePruned(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir).Unsynced()
	var group errgroup.Group
	for writer := range 4 {
		group.Go(func() (err error) {
			key := fmt.Sprint("a/b/c/", writer)
			for i := 0; i < 200 && err == nil; i++ {
				err = errors.Join(s.Put(t.Context(), key, nil), s.Delete(t.Context(), key))
			}
			return err
		})
	}
	check(t, group.Wait())
	if _, err := os.Stat(dir); err != nil {
		t.Errorf("the Store's own folder was pruned: %v", err)
	}
}

func TestFailedPutNamesItsFileAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	put(t, s, "folder/file")
	for _, key := range []string{"folder", "folder/file/below"} {
		if err := s.Put(t.Context(), key, nil); err == nil || !strings.Contains(err.Error(), s.Location(key)+":") {
			t.Errorf("Put(%q): %v", key, err)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("left %v", entries)
	}
}

func TestPipeIsRefused(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	check(t, syscall.Mkfifo(pipe, 0o600))
	if _, err := open(t, pipe).Open(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("got %v", err)
	}
}

func TestBadLocations(t *testing.T) {
	for _, location := range []string{
		"", "s3://", "s3:///key", "s3://a b/key", "gs://bucket/key", "s3://me:hunter2@bucket/key",
		"https://me:hunter2@127.0.0.1/key", "s3://127.0.0.1:9000/bucket", "s3://bucket/" + strings.Repeat("k", 1025),
	} {
		if _, err := storage.New(location); !errors.Is(err, storage.ErrConfig) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("New(%q): %v", location, err)
		}
	}
}
