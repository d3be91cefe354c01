package storage_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
	"github.com/embaudit/embaudit/storage"
)

func TestFolder(t *testing.T) { suite(t, t.TempDir()) }

func TestS3(t *testing.T) {
	testenv.Slow(t)
	testserver.Setenv(t, testserver.StartMinIO(t, testserver.Options{}).Env()...)
	suite(t, "s3://"+testserver.Bucket+"/some prefix/")

	whole := open(t, "s3://"+testserver.Bucket)
	_, err := whole.Stat(t.Context(), "")
	wantMissing(t, "the bucket itself", err)
	if names, err := whole.Folders(t.Context(), ""); err != nil || !slices.Equal(names, []string{"some prefix"}) {
		t.Errorf("the bucket's folders are %q, %v", names, err)
	}
}

// suite is what every back end must do.
func suite(t *testing.T, root string) {
	for name, test := range map[string]func(*testing.T, *storage.Store){
		"RoundTrip": testRoundTrip, "Missing": testMissing, "List": testList, "ManyKeys": testManyKeys,
		"OddKeys": testOddKeys, "Parts": testParts, "Atomic": testAtomic, "Delete": testDelete,
		"Confined": testConfined, "Cancelled": testCancelled, "Known": testKnown,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t, root).Sub(name)) })
	}
}

func testRoundTrip(t *testing.T, s *storage.Store) {
	versions := map[string]bool{}
	for i, size := range []int{0, 1, 17 << 20} {
		data, writer := noise(size), []*storage.Store{s, s.Unsynced()}[i%2]
		check(t, writer.Put(t.Context(), "a/b/c", data[:size/2], nil, data[size/2:]))
		got, err := open(t, s.Location("a/b/c")).Get(t.Context(), "")
		if err != nil || !bytes.Equal(got, data) {
			t.Fatalf("got %d bytes, %v; want the %d that were put", len(got), err, size)
		}
		object, err := s.Stat(t.Context(), "a/b/c")
		check(t, err)
		listed, err := s.List(t.Context(), "a")
		check(t, err)
		if object.Size != int64(size) || !slices.Equal(listed, []storage.Object{object}) {
			t.Errorf("Stat gives %v and List %v for %d bytes", object, listed, size)
		}
		versions[object.Version] = true
	}
	if len(versions) < 2 {
		t.Errorf("rewriting left the version at %v", versions)
	}
}

func testKnown(t *testing.T, s *storage.Store) {
	check(t, s.Put(t.Context(), "a", []byte("0123456789")))
	listed, err := s.List(t.Context(), "")
	check(t, err)
	for _, c := range []struct {
		object storage.Object
		off    int64
		want   error
	}{
		{listed[0], 2, nil},
		{storage.Object{Key: "a", Size: 10}, 2, nil},
		{storage.Object{Key: "a", Size: 10, Version: "1"}, 2, storage.ErrChanged},
		{storage.Object{Key: "a", Size: 20}, 2, storage.ErrChanged},
		{storage.Object{Key: "a", Size: 20}, 9, storage.ErrChanged},
		{storage.Object{Key: "a", Size: 20}, 15, storage.ErrChanged},
		{storage.Object{Key: "b", Size: 10}, 2, fs.ErrNotExist},
	} {
		got := make([]byte, 3)
		f, err := s.OpenKnown(t.Context(), c.object)
		if err == nil {
			_, err = f.ReadAt(got, c.off)
			check(t, f.Close())
		}
		if !errors.Is(err, c.want) || err == nil && string(got) != "234" {
			t.Errorf("%+v at %d: got %q, %v; want %v", c.object, c.off, got, err, c.want)
		}
	}
}

func testMissing(t *testing.T, s *storage.Store) {
	put(t, s, "folder/file")
	for _, key := range []string{"nothing", "", "folder", "folder/", "folder/file/below"} {
		_, err := s.Stat(t.Context(), key)
		wantMissing(t, key, err)
		_, err = s.Open(t.Context(), key)
		wantMissing(t, key, err)
		_, err = s.Get(t.Context(), key)
		wantMissing(t, key, err)
		if !strings.Contains(err.Error(), s.Location(key)) {
			t.Errorf("%q does not name %s", err, s.Location(key))
		}
	}
	wantKeys(t, s, "nothing")
	wantKeys(t, s, "folder/file")
}

func testList(t *testing.T, s *storage.Store) {
	put(t, s, "a/x", "a/b/y", "a-1/z", "a.txt", "ab/z", ".hidden/w")
	wantKeys(t, s, "", ".hidden/w", "a-1/z", "a.txt", "a/b/y", "a/x", "ab/z")
	wantKeys(t, s, "a", "a/b/y", "a/x")
	wantKeys(t, s, "a/", "a/b/y", "a/x")
	wantKeys(t, s.Sub("a"), "b", "b/y")
	for prefix, want := range map[string][]string{"": {".hidden", "a", "a-1", "ab"}, "a": {"b"}, "a/b": nil, "a.txt": nil, "nothing": nil} {
		if got, err := s.Folders(t.Context(), prefix); err != nil || !slices.Equal(got, want) {
			t.Errorf("Folders(%q) = %q, %v; want %q", prefix, got, err, want)
		}
	}
}

// S3 lists and deletes a thousand keys at a time.
func testManyKeys(t *testing.T, s *storage.Store) {
	var keys []string
	var puts errgroup.Group
	puts.SetLimit(8)
	for i := range 1010 {
		key := fmt.Sprintf("many/%04d", i)
		keys = append(keys, key)
		puts.Go(func() error { return s.Unsynced().Put(t.Context(), key, nil) })
	}
	check(t, puts.Wait())
	wantKeys(t, s, "", keys...)
	check(t, s.Delete(t.Context(), keys[1:]...))
	wantKeys(t, s, "", keys[0])
}

func testOddKeys(t *testing.T, s *storage.Store) {
	keys := []string{
		"a b", "a+b", "a%20b", "100%", "what?x=1&y", "#top", "<b>&amp;", `"quoted'`, "*", "[a]", "{date}", "$(id);",
		"día=2026-01-02/猫 🐈", "..dots..", "-rf", " edges ", "line\nbreak", "tab\t", "bell\a", "a:b@c",
	}
	put(t, s, keys...)
	slices.Sort(keys)
	wantKeys(t, s, "", keys...)
	for _, key := range keys {
		if got, err := open(t, s.Location(key)).Get(t.Context(), ""); err != nil || string(got) != key {
			t.Errorf("%q holds %q, %v", key, got, err)
		}
	}
	check(t, s.Delete(t.Context(), keys...))
	wantKeys(t, s, "")
}

func testParts(t *testing.T, s *storage.Store) {
	data := noise(100)
	check(t, s.Put(t.Context(), "file", data))
	f, err := s.Open(t.Context(), "file")
	check(t, err)
	defer f.Close()
	if f.Size() != 100 {
		t.Errorf("Size = %d", f.Size())
	}
	for _, part := range [][2]int{{0, 100}, {0, 1}, {99, 1}, {10, 50}, {90, 20}, {100, 5}, {200, 5}, {5, 0}, {100, 0}} {
		off, n := part[0], part[1]
		want := data[min(off, 100):min(off+n, 100)]
		section := f.Section(int64(off), int64(n))
		if err := errors.Join(iotest.TestReader(struct{ io.Reader }{section}, want), section.Close()); err != nil {
			t.Errorf("Section(%d, %d): %v", off, n, err)
		}
		var wantErr error
		if len(want) < n {
			wantErr = io.EOF
		}
		p := make([]byte, n)
		if got, err := f.ReadAt(p, int64(off)); !errors.Is(err, wantErr) || !bytes.Equal(p[:got], want) {
			t.Errorf("ReadAt(%d, %d) = %d, %v; want %d, %v", n, off, got, err, len(want), wantErr)
		}
	}
}

func testAtomic(t *testing.T, s *storage.Store) {
	const size = 200_000
	var group errgroup.Group
	for writer := range byte(4) {
		group.Go(func() error {
			for range 10 {
				if err := s.Unsynced().Put(t.Context(), "file", bytes.Repeat([]byte{writer}, size)); err != nil {
					return err
				}
				if got, err := s.Get(t.Context(), "file"); err != nil || len(got) != size || bytes.Count(got, got[:1]) != size {
					return errors.Join(errors.New("read a mixture of writes"), err)
				}
			}
			return nil
		})
	}
	check(t, group.Wait())
}

func testDelete(t *testing.T, s *storage.Store) {
	put(t, s, "a/b/c", "kept/file", "tree/x", "tree/y/z", "trees")
	check(t, s.Delete(t.Context(), "a/b/c", "nothing", "kept"))
	check(t, s.Delete(t.Context()))
	for _, prefix := range []string{"tree", "nothing", "trees"} {
		check(t, s.Clear(t.Context(), prefix))
	}
	for _, prefix := range []string{"", "/"} {
		if s.Clear(t.Context(), prefix) == nil {
			t.Errorf("Clear(%q) did not refuse", prefix)
		}
	}
	wantKeys(t, s, "", "kept/file", "trees")
	if names, err := s.Folders(t.Context(), ""); err != nil || !slices.Equal(names, []string{"kept"}) {
		t.Errorf("the folders left are %q, %v", names, err)
	}
}

func testConfined(t *testing.T, s *storage.Store) {
	put(t, s, "secret")
	inner := s.Sub("inner")
	for _, key := range []string{"../secret", "a/../../secret", "/../secret"} {
		_, direct := inner.Get(t.Context(), key)
		_, bySub := inner.Sub(key).Get(t.Context(), "")
		for _, err := range []error{direct, bySub, inner.Put(t.Context(), key, nil), inner.Delete(t.Context(), key)} {
			if err == nil || !strings.Contains(err.Error(), "leads out of") {
				t.Errorf("%q: got %v", key, err)
			}
		}
	}
}

func testCancelled(t *testing.T, s *storage.Store) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := s.List(ctx, "")
	for _, err := range []error{err, s.Put(ctx, "file", nil), s.Delete(ctx, "file")} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}

func open(t testing.TB, location string) *storage.Store {
	t.Helper()
	s, err := storage.New(location)
	check(t, err)
	return s
}

// put stores each key as its own contents.
func put(t *testing.T, s *storage.Store, keys ...string) {
	t.Helper()
	for _, key := range keys {
		check(t, s.Unsynced().Put(t.Context(), key, []byte(key)))
	}
}

func wantKeys(t *testing.T, s *storage.Store, prefix string, want ...string) {
	t.Helper()
	objects, err := s.List(t.Context(), prefix)
	check(t, err)
	var got []string
	for _, object := range objects {
		got = append(got, object.Key)
	}
	if !slices.Equal(got, want) {
		t.Errorf("List(%q) = %q, want %q", prefix, got, want)
	}
}

func wantMissing(t *testing.T, what string, err error) {
	t.Helper()
	if !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("%q: got %v, want fs.ErrNotExist", what, err)
	}
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	return data
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
