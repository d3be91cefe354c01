package stage

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/pipeline/internal/cache"
	"github.com/embaudit/embaudit/pipeline/internal/executor"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

var versionFolder = fmt.Sprintf("v%d", Version)

// A ref is the key of a T in the scratch store: a gob, then its checksum.
type ref[T any] string

// refTo names the value of the given kind that follows from identity.
func refTo[T any](kind string, identity any) ref[T] {
	text, err := json.Marshal(identity) // unlike gob, the same bytes in every process
	if err != nil {
		panic(fmt.Sprintf("stage: the identity of a %s: %v", kind, err))
	}
	sum := sha256.Sum256(text)
	return ref[T](fmt.Sprintf("%s/%s/%x", versionFolder, kind, sum[:12]))
}

func (key ref[T]) put(ctx context.Context, scratch *storage.Store, value T) error {
	data := encode(value)
	return scratch.Put(ctx, string(key), binary.LittleEndian.AppendUint64(data, xxh3.Hash(data)))
}

// get reads a value that must be there.
func (key ref[T]) get(ctx context.Context, scratch *storage.Store) (value T, err error) {
	data, err := scratch.Get(ctx, string(key))
	if err != nil {
		return value, asDamage(err)
	}
	end := len(data) - 8
	if end < 0 || xxh3.Hash(data[:end]) != binary.LittleEndian.Uint64(data[end:]) {
		return value, asDamage(fmt.Errorf("%s is %w: it fails its checksum", scratch.Location(string(key)), shard.ErrDamaged))
	}
	return decode[T](data[:end])
}

// find reads a value that an earlier run may have left.
func (key ref[T]) find(ctx context.Context, scratch *storage.Store) (value T, ok bool, err error) {
	if value, err = key.get(ctx, scratch); IsDamage(err) {
		return value, false, nil
	}
	return value, err == nil, err
}

// cached is get, for a value of about size bytes that many tasks read and none changes.
func (key ref[T]) cached(ctx context.Context, b *bench, size int64) (T, error) {
	return cache.Value(b.cache, b.scratch.Location(string(key)), size, func() (T, error) { return key.get(ctx, b.scratch) })
}

// memo returns the stored value, after computing and storing it if need be.
func (key ref[T]) memo(ctx context.Context, scratch *storage.Store, compute func() (T, error)) (T, error) {
	value, ok, err := key.find(ctx, scratch)
	if ok || err != nil {
		return value, err
	}
	if value, err = compute(); err != nil {
		return value, err
	}
	return value, key.put(ctx, scratch, value)
}

// Windows for readAll: many small outputs hide S3's latency, and few large ones save memory.
const smallOutputs, largeOutputs = 32, 4

// readAll calls use on each value in order, and reads a window of them at a time.
func readAll[T any](ctx context.Context, scratch *storage.Store, keys []ref[T], window int, use func(i int, value T)) error {
	next := 0
	for chunk := range slices.Chunk(keys, window) {
		values := make([]T, len(chunk))
		var group errgroup.Group
		for i, key := range chunk {
			group.Go(func() (err error) {
				values[i], err = key.get(ctx, scratch)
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

func encode[T any](value T) []byte {
	var buf bytes.Buffer
	if err := gob.NewEncoder(&buf).Encode(&value); err != nil {
		panic(fmt.Sprintf("stage: encoding a %T: %v", value, err)) // a fault of the type, not of the data
	}
	return buf.Bytes()
}

func decode[T any](data []byte) (value T, err error) {
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&value); err != nil {
		return value, fmt.Errorf("decoding a %T: %w", value, err)
	}
	return value, nil
}

const damageCode = "damaged_scratch"

// asDamage marks the errors that say that scratch is missing or changed. No
// retry of a task mends those: the producer has to build the scratch again.
func asDamage(err error) error {
	switch {
	case errors.Is(err, shard.ErrDamaged):
		return &executor.Fatal{Code: damageCode, Message: err.Error()}
	case errors.Is(err, fs.ErrNotExist):
		return &executor.Fatal{Code: damageCode, Message: fmt.Sprintf("scratch is missing (%v); the producer and every worker must see the same `work`", err)}
	}
	return err
}

// IsDamage reports whether a stage failed on missing or damaged scratch.
func IsDamage(err error) bool {
	fatal, ok := errors.AsType[*executor.Fatal](err)
	return ok && fatal.Code == damageCode
}
