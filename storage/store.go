package storage

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/internal/s3"
)

// ErrConfig matches a failure that trying again cannot mend: a malformed
// location, a bucket that does not exist, credentials that are missing or
// refused, or a certificate that is not trusted.
var ErrConfig = s3.ErrConfig

// ErrChanged matches a read of an object that is not of the size or version
// that was expected of it.
var ErrChanged = s3.ErrChanged

// A Store is the objects below one location. The key "" is the location
// itself, so a Store can also name a single file. It is safe for concurrent use.
type Store struct {
	backend  backend
	root     string
	unsynced bool
	err      error // set by Sub for a prefix that leaves the parent
}

// Object describes a stored object.
type Object struct {
	Key  string
	Size int64
	// Version changes when the object is rewritten with other contents: it is
	// the ETag in S3. In a folder it is the times of the last modification and
	// of the last change, since tools such as rsync can set the first at will.
	Version string
}

// backend is what a Store needs of a folder or of S3. It takes whole locations.
type backend interface {
	stat(ctx context.Context, location string) (Object, error)
	list(ctx context.Context, location, start string) ([]Object, error) // keys relative to location
	folders(ctx context.Context, location string) ([]string, error)
	open(ctx context.Context, location string, known *Object) (File, error) // nil for whatever is there
	get(ctx context.Context, location string) ([]byte, error)
	put(ctx context.Context, location string, data [][]byte, sync bool) error
	copy(ctx context.Context, location, from string, sync bool) error
	move(ctx context.Context, location, from string, sync bool) error
	delete(ctx context.Context, root string, locations []string) error
	clear(ctx context.Context, root, location string) error
	sweep(ctx context.Context, root, location string) error
}

// New returns the Store at a local path or s3://bucket/prefix. It does no I/O.
func New(location string) (*Store, error) {
	if location == "" {
		return nil, fmt.Errorf("%w: the location is empty: give a local path or s3://bucket/prefix", ErrConfig)
	}
	if IsS3(location) {
		if _, _, err := s3.Split(location); err != nil {
			return nil, err
		}
		return &Store{backend: bucket{s3.FromEnvironment()}, root: strings.TrimRight(location, "/")}, nil
	}
	if name, _, ok := strings.Cut(location, "://"); ok && !strings.Contains(name, "/") {
		// The rest is left out, as a URL may hold a password.
		return nil, fmt.Errorf("%w: cannot use a %q location: give a local path or s3://bucket/prefix", ErrConfig, name+"://")
	}
	return &Store{backend: folder{}, root: filepath.Clean(location)}, nil
}

// Sub returns the Store of the objects below prefix.
func (s *Store) Sub(prefix string) *Store {
	sub := *s
	sub.root, sub.err = s.Location(prefix), s.confine(prefix)
	return &sub
}

// Unsynced returns the same Store with a Put that does not wait for the disk.
// It is still atomic if the process dies, but a power cut may leave a damaged
// file, so it suits data that carries a checksum and can be made again.
func (s *Store) Unsynced() *Store {
	unsynced := *s
	unsynced.unsynced = true
	return &unsynced
}

// Location returns the path or URL of key, which [New] accepts.
func (s *Store) Location(key string) string { return Join(s.root, key) }

// Stat describes the object at key. A folder counts as missing.
func (s *Store) Stat(ctx context.Context, key string) (Object, error) {
	location, err := s.resolve(ctx, key)
	if err != nil {
		return Object{}, err
	}
	object, err := s.backend.stat(ctx, location)
	object.Key = key
	return object, err
}

// List returns the objects at any depth below the folder prefix, sorted by
// key. Keys are relative to s, not to prefix. A missing folder is empty.
func (s *Store) List(ctx context.Context, prefix string) ([]Object, error) {
	return s.list(ctx, prefix, "")
}

// ListStarting is List for the keys that begin with start, which has no slash.
// It does not look at the others, so they cost no time and need no permission.
func (s *Store) ListStarting(ctx context.Context, start string) ([]Object, error) {
	return s.list(ctx, "", start)
}

func (s *Store) list(ctx context.Context, prefix, start string) ([]Object, error) {
	location, err := s.resolve(ctx, prefix)
	if err != nil {
		return nil, err
	}
	objects, err := s.backend.list(ctx, location, start)
	if err != nil {
		return nil, err
	}
	if prefix != "" {
		prefix = strings.TrimSuffix(prefix, "/") + "/"
	}
	for i := range objects {
		objects[i].Key = prefix + objects[i].Key
	}
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
	return objects, nil
}

// Folders returns the sorted names of the folders directly below prefix.
func (s *Store) Folders(ctx context.Context, prefix string) ([]string, error) {
	location, err := s.resolve(ctx, prefix)
	if err != nil {
		return nil, err
	}
	names, err := s.backend.folders(ctx, location)
	slices.Sort(names)
	return names, err
}

// Open opens the object at key for reading in parts. In S3, ctx governs those reads too.
func (s *Store) Open(ctx context.Context, key string) (File, error) {
	location, err := s.resolve(ctx, key)
	if err != nil {
		return nil, err
	}
	return s.backend.open(ctx, location, nil)
}

// OpenKnown is Open for an object whose size is known, as from a listing. In S3
// it makes no request, so its errors come from the first read instead.
//
// An object of another size or version gives [ErrChanged]. An empty Version
// stands for any, and then a missing object gives [io/fs.ErrNotExist]; with a
// Version it may give either.
func (s *Store) OpenKnown(ctx context.Context, object Object) (File, error) {
	location, err := s.resolve(ctx, object.Key)
	if err != nil {
		return nil, err
	}
	return s.backend.open(ctx, location, &object)
}

// Get returns the whole object at key.
func (s *Store) Get(ctx context.Context, key string) ([]byte, error) {
	location, err := s.resolve(ctx, key)
	if err != nil {
		return nil, err
	}
	return s.backend.get(ctx, location)
}

// Put creates or replaces the object at key, atomically, and makes its folders.
// The object is the pieces of data, one after another.
func (s *Store) Put(ctx context.Context, key string, data ...[]byte) error {
	location, err := s.resolve(ctx, key)
	if err != nil {
		return err
	}
	return s.backend.put(ctx, location, data, !s.unsynced)
}

// Copy is Put with the contents of an object of another Store, of up to 5 GiB.
// Between two folders, or within S3, they do not pass through this process.
func (s *Store) Copy(ctx context.Context, key string, from *Store, fromKey string) error {
	if IsS3(s.root) != IsS3(from.root) {
		data, err := from.Get(ctx, fromKey)
		if err != nil {
			return err
		}
		return s.Put(ctx, key, data)
	}
	location, err := s.resolve(ctx, key)
	if err = cmp.Or(err, from.confine(fromKey)); err != nil {
		return err
	}
	return s.backend.copy(ctx, location, from.Location(fromKey), !s.unsynced)
}

// Move is Copy within the Store, and deletes the object at fromKey. In a folder it needs no room.
func (s *Store) Move(ctx context.Context, key, fromKey string) error {
	location, err := s.resolve(ctx, key)
	if err = cmp.Or(err, s.confine(fromKey)); err != nil {
		return err
	}
	return s.backend.move(ctx, location, s.Location(fromKey), !s.unsynced)
}

// Delete removes the objects at keys, and the folders below the Store's own
// that this leaves empty. A missing key is not an error.
func (s *Store) Delete(ctx context.Context, keys ...string) error {
	locations := make([]string, len(keys))
	for i, key := range keys {
		var err error
		if locations[i], err = s.resolve(ctx, key); err != nil {
			return err
		}
	}
	return s.backend.delete(ctx, s.root, locations)
}

// Clear removes the folder prefix, which may not be the Store's own, and all
// that is in it. It does not follow links.
func (s *Store) Clear(ctx context.Context, prefix string) error {
	location, err := s.resolve(ctx, prefix)
	if err != nil {
		return err
	}
	if strings.TrimRight(location, "/") == strings.TrimRight(s.root, "/") {
		return fmt.Errorf("refusing to clear all of %s", s.root)
	}
	return s.backend.clear(ctx, s.root, location)
}

// Sweep removes the temporary files that killed writers left directly in the
// folder prefix. A Put that is under way there may fail.
func (s *Store) Sweep(ctx context.Context, prefix string) error {
	location, err := s.resolve(ctx, prefix)
	if err != nil {
		return err
	}
	return s.backend.sweep(ctx, s.root, location)
}

func (s *Store) resolve(ctx context.Context, key string) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	return s.Location(key), s.confine(key)
}

// confine refuses a key that could lead out of the Store.
func (s *Store) confine(key string) error {
	if !filepath.IsLocal("./" + key) {
		return fmt.Errorf("the key %q leads out of %s", key, s.root)
	}
	return s.err
}

// A File is one version of an object, open for reading. Its methods are safe
// for concurrent use.
type File interface {
	io.ReaderAt // in S3 each call is a request
	io.Closer
	// Size returns the object's length in bytes.
	Size() int64
	// Section streams n bytes from off, or up to the end if that comes first. In
	// S3 it is a single request, which is resumed when cut.
	Section(off, n int64) io.ReadCloser
}
