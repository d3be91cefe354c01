package shuffle

import (
	"context"
	"encoding/binary"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage"
)

// A grain says how finely a task cuts its blocks.
type grain struct {
	fanOut int // the most pieces
	// cutBytes is the least that a source cuts at all. A routing task joins smaller outputs first.
	cutBytes int
}

// In S3 each piece costs a request. In a folder it costs far less than writing all bytes once more.
var inS3, inFolder = grain{16, Capacity / 4}, grain{128, 256 << 10}

func grainOf(env *task.Env) grain {
	if storage.IsS3(env.Scratch.Location("")) {
		return inS3
	}
	return inFolder
}

// A span is a range of partitions.
type span struct{ First, Count int }

// levels returns how many cuts lead from the range to single partitions.
func (s span) levels(g grain) (levels int) {
	for reach := 1; reach < s.Count; reach *= g.fanOut {
		levels++
	}
	return levels
}

// step returns the width of the ranges that this one is cut into. Each level gets about as many pieces as the next.
func (s span) step(g grain) int {
	for pieces := 1; ; pieces++ {
		reach := 1
		for range s.levels(g) {
			reach *= pieces
		}
		if reach >= s.Count {
			return (s.Count + pieces - 1) / pieces
		}
	}
}

// Sent is a source's part of a shuffle, for [Shuffle.Add].
type Sent []addressed

type addressed struct {
	For   span
	Piece task.Piece
}

// A Writer is a source's side of a shuffle.
type Writer struct {
	env    *task.Env
	to     span
	blocks []block
	bytes  int
	sent   Sent
}

type block struct {
	partition int
	data      []byte
}

// headerBytes come before each stored block: its partition and its size.
const headerBytes = 8

// NewWriter returns a task's writer to so many partitions.
func NewWriter(env *task.Env, partitions int) *Writer {
	return &Writer{env: env, to: span{0, partitions}}
}

// Write sends a block of records to a partition. It keeps the block, which must not change.
func (w *Writer) Write(ctx context.Context, partition int, records []byte) (err error) {
	if w.bytes+headerBytes+len(records) > Capacity {
		err = w.flush(ctx, w.to.step(grainOf(w.env)))
	}
	if len(records) > 0 {
		w.hold(partition, records)
	}
	return err
}

// Close stores the last blocks, and returns what the producer needs.
func (w *Writer) Close(ctx context.Context) (Sent, error) {
	step := w.to.step(grainOf(w.env))
	if w.bytes < grainOf(w.env).cutBytes {
		step = w.to.Count
	}
	err := w.flush(ctx, step)
	return w.sent, err
}

func (w *Writer) hold(partition int, data []byte) {
	w.blocks, w.bytes = append(w.blocks, block{partition, data}), w.bytes+headerBytes+len(data)
}

// flush stores the blocks as one object, with a piece for each range of step partitions.
func (w *Writer) flush(ctx context.Context, step int) error {
	contents, headers := make([][][]byte, (w.to.Count+step-1)/step), make([]byte, 0, headerBytes*len(w.blocks))
	for _, b := range w.blocks {
		headers = binary.LittleEndian.AppendUint64(headers, uint64(b.partition)<<32|uint64(len(b.data)))
		i := (b.partition - w.to.First) / step
		contents[i] = append(contents[i], headers[len(headers)-headerBytes:], b.data)
	}
	w.blocks, w.bytes = nil, 0
	pieces, err := w.env.PutJoined(ctx, "blocks", contents)
	for i, piece := range pieces {
		if piece.Size > 0 {
			w.sent = append(w.sent, addressed{span{w.to.First + i*step, min(step, w.to.Count-i*step)}, piece})
		}
	}
	return err
}

func eachBlock(ctx context.Context, env *task.Env, pieces []task.Piece, use func(partition int, block []byte)) error {
	return task.EachPiece(ctx, env.Scratch, pieces, func(_ int, data []byte) {
		for len(data) > 0 {
			header := binary.LittleEndian.Uint64(data)
			end := headerBytes + int(uint32(header))
			use(int(header>>32), data[headerBytes:end])
			data = data[end:]
		}
	})
}
