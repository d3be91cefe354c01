package task

import (
	"context"
	"encoding/binary"
	"io"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/storage"
)

// A Piece is a stretch of an object in the scratch store that can be read and
// checked alone. The zero Piece is empty.
type Piece struct {
	Key    string `json:"key,omitempty"`
	Offset int64  `json:"offset,omitempty"`
	Size   int64  `json:"size,omitempty"`
	Sum    uint64 `json:"xxh3,omitempty"`
	Whole  int64  `json:"of,omitempty"` // the size of the object, which saves asking for it
}

// PutPieces stores the contents as one object beside the task's output. Its key
// follows from the contents and ends with name, so a second attempt at the task
// harms nothing, even if another kind of CPU rounds differently.
func (env *Env) PutPieces(ctx context.Context, name string, contents ...[]byte) ([]Piece, error) {
	return env.PutJoined(ctx, name, slices.Collect(slices.Chunk(contents, 1)))
}

// PutJoined is PutPieces for contents that each come in parts.
func (env *Env) PutJoined(ctx context.Context, name string, contents [][][]byte) ([]Piece, error) {
	pieces, sums, hash := make([]Piece, len(contents)), make([]uint64, len(contents)), xxh3.New()
	var whole int64
	for i, parts := range contents {
		hash.Reset()
		pieces[i].Offset = whole
		for _, part := range parts {
			_, _ = hash.Write(part) // which cannot fail
			whole += int64(len(part))
		}
		pieces[i].Size, sums[i] = whole-pieces[i].Offset, hash.Sum64()
	}
	key := env.Beside("%016x.%s", xxh3.Hash(Bytes(sums)), name)
	for i, p := range pieces {
		if pieces[i] = (Piece{}); p.Size > 0 {
			pieces[i] = Piece{key, p.Offset, p.Size, sums[i], whole}
		}
	}
	if whole == 0 {
		return pieces, nil
	}
	return pieces, env.Scratch.Put(ctx, key, slices.Concat(contents...)...)
}

// Get reads the piece.
func (p Piece) Get(ctx context.Context, scratch *storage.Store) ([]byte, error) {
	if p.Size == 0 {
		return nil, nil
	}
	contents, err := GetPieces(ctx, scratch, p)
	if err != nil {
		return nil, err
	}
	return contents[0], nil
}

// Holds reports whether these are the piece's contents.
func (p Piece) Holds(contents []byte) bool { return xxh3.Hash(contents) == p.Sum }

// GetPieces reads pieces that follow one another in one object, with one request. None may be empty.
func GetPieces(ctx context.Context, scratch *storage.Store, pieces ...Piece) ([][]byte, error) {
	first, last := pieces[0], pieces[len(pieces)-1]
	file, err := scratch.OpenKnown(ctx, storage.Object{Key: first.Key, Size: first.Whole})
	if err != nil {
		return nil, AsDamage(first.Key, err)
	}
	defer file.Close()
	section := file.Section(first.Offset, last.Offset+last.Size-first.Offset)
	defer section.Close()
	contents := make([][]byte, len(pieces))
	for i, p := range pieces {
		contents[i] = make([]byte, p.Size)
		if _, err := io.ReadFull(section, contents[i]); err != nil {
			return nil, AsDamage(p.Key, err)
		}
		if !p.Holds(contents[i]) {
			return nil, Damaged(scratch, p.Key)
		}
	}
	return contents, nil
}

// EachPiece calls use on the contents of each piece in order, and reads a few ahead.
func EachPiece(ctx context.Context, scratch *storage.Store, pieces []Piece, use func(i int, data []byte)) error {
	var largest int64
	for _, p := range pieces {
		largest = max(largest, p.Size)
	}
	return InOrder(pieces, Window(largest), func(p Piece) ([]byte, error) { return p.Get(ctx, scratch) }, use)
}

// Bytes returns the memory of values, which must hold no pointers and no padding.
func Bytes[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}

// Values returns a copy of the values whose [Bytes] are data.
func Values[T any](data []byte) []T {
	values := make([]T, len(data)/int(unsafe.Sizeof(*new(T))))
	copy(Bytes(values), data)
	return values
}

// AppendTexts appends each text, after its length.
func AppendTexts(data []byte, texts ...string) []byte {
	for _, text := range texts {
		data = append(binary.AppendUvarint(data, uint64(len(text))), text...)
	}
	return data
}

// Texts reads what [AppendTexts] wrote. The texts share their memory.
func Texts(data []byte) (texts []string) {
	all := string(data)
	for at := 0; at < len(data); {
		size, n := binary.Uvarint(data[at:])
		at += n + int(size)
		texts = append(texts, all[at-int(size):at])
	}
	return slices.Clip(texts)
}

// Floats go into a gob as they lie in memory, which is many times faster than one by one.
type Floats []float64

// GobEncode implements [encoding/gob.GobEncoder].
func (f Floats) GobEncode() ([]byte, error) { return Bytes(f), nil }

// GobDecode implements [encoding/gob.GobDecoder].
func (f *Floats) GobDecode(data []byte) error {
	*f = Values[float64](data)
	return nil
}
