package task

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

// Folder returns the folder of the scratch store that holds values of one kind.
func Folder(kind string) string { return fmt.Sprintf("v%d/%s", Version, kind) }

// Key names the value of the given kind that follows from identity. Fields of
// identity with the tag `json:"-"` do not count.
func Key(kind string, identity any) string {
	text, err := json.Marshal(identity) // unlike gob, the same bytes in every process
	if err != nil {
		panic(fmt.Sprintf("task: the identity of a %s: %v", kind, err))
	}
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%s/%x", Folder(kind), sum[:12])
}

// A Ref is the key of a T in the scratch store, where it lies as a compressed gob and a checksum.
type Ref[T any] string

// RefTo is [Key] for a T.
func RefTo[T any](kind string, identity any) Ref[T] { return Ref[T](Key(kind, identity)) }

// Put stores the value.
func (key Ref[T]) Put(ctx context.Context, scratch *storage.Store, value T) error {
	return putChecked(ctx, scratch, string(key), encode(value))
}

// Get reads a value that must be there.
func (key Ref[T]) Get(ctx context.Context, scratch *storage.Store) (value T, err error) {
	data, err := getChecked(ctx, scratch, string(key))
	if err != nil {
		return value, err
	}
	return decode[T](data)
}

// Find reads a value that an earlier run may have left.
func (key Ref[T]) Find(ctx context.Context, scratch *storage.Store) (value T, ok bool, err error) {
	if value, err = key.Get(ctx, scratch); IsDamage(err) {
		return value, false, nil
	}
	return value, err == nil, err
}

// Cached is Get, for a value of about size bytes that many tasks read and none changes.
func (key Ref[T]) Cached(ctx context.Context, env *Env, size int64) (T, error) {
	return cache.Value(env.Cache, env.Scratch.Location(string(key)), size, func() (T, error) { return key.Get(ctx, env.Scratch) })
}

// Memo returns the stored value, after computing and storing it if need be.
func (key Ref[T]) Memo(ctx context.Context, scratch *storage.Store, compute func() (T, error)) (T, error) {
	value, ok, err := key.Find(ctx, scratch)
	if ok || err != nil {
		return value, err
	}
	if value, err = compute(); err != nil {
		return value, err
	}
	return value, key.Put(ctx, scratch, value)
}

// Windows for [ReadAll]: many small outputs hide S3's latency, and few large ones save memory.
const (
	SmallOutputs = 64
	LargeOutputs = 4
)

// WindowBytes is about how much is read at once, where the sizes are known.
const WindowBytes = 4 << 20

// Window returns the window for values of up to so many bytes.
func Window(bytes int64) int { return int(min(max(WindowBytes/max(bytes, 1), 1), SmallOutputs)) }

// ReadAll calls use on each value in order, and reads a window of them at a time.
func ReadAll[T any](ctx context.Context, scratch *storage.Store, keys []Ref[T], window int, use func(i int, value T)) error {
	return InOrder(keys, window, func(key Ref[T]) (T, error) { return key.Get(ctx, scratch) }, use)
}

// InOrder calls fetch on a window of the items at once, and use on what it returns, in the items' order.
func InOrder[S, T any](items []S, window int, fetch func(S) (T, error), use func(i int, value T)) error {
	next := 0
	for chunk := range slices.Chunk(items, window) {
		values := make([]T, len(chunk))
		var group errgroup.Group
		for i, item := range chunk {
			group.Go(func() (err error) {
				values[i], err = fetch(item)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for _, value := range values {
			use(next, value)
			next++
		}
	}
	return nil
}

// putChecked compresses too, since most outputs repeat a few long keys.
func putChecked(ctx context.Context, scratch *storage.Store, key string, data []byte) error {
	data = s2.Encode(nil, data)
	return scratch.Put(ctx, key, data, binary.LittleEndian.AppendUint64(nil, xxh3.Hash(data)))
}

func getChecked(ctx context.Context, scratch *storage.Store, key string) ([]byte, error) {
	data, err := scratch.Get(ctx, key)
	if err != nil {
		return nil, AsDamage(key, err)
	}
	end := len(data) - 8
	if end < 0 || xxh3.Hash(data[:end]) != binary.LittleEndian.Uint64(data[end:]) {
		return nil, Damaged(scratch, key)
	}
	return s2.Decode(nil, data[:end])
}

// encode leaves rows as an Arrow file. Reading them from a gob would take their memory twice more.
func encode[T any](value T) []byte {
	if rows, ok := any(value).(*shard.Rows); ok {
		data, err := rows.MarshalBinary()
		if err != nil {
			panic(fmt.Sprintf("task: encoding rows: %v", err))
		}
		return data
	}
	var buf bytes.Buffer
	if err := gob.NewEncoder(&buf).Encode(&value); err != nil {
		panic(fmt.Sprintf("task: encoding a %T: %v", value, err)) // a fault of the type, not of the data
	}
	return buf.Bytes()
}

func decode[T any](data []byte) (value T, err error) {
	if rows, ok := any(&value).(**shard.Rows); ok {
		*rows = new(shard.Rows)
		return value, (*rows).UnmarshalBinary(data)
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&value); err != nil {
		return value, fmt.Errorf("decoding a %T: %w", value, err)
	}
	return value, nil
}
