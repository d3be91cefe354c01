package shuffle

import (
	"context"
	"encoding/binary"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

const (
	// fanOut is the most pieces that a task cuts its blocks into.
	fanOut = 16
	// cutBytes is the least that a source cuts at all. A routing task joins smaller outputs first.
	cutBytes = Capacity / 4
)

// A span is a range of partitions.
type span struct{ First, Count int }

// levels returns how many cuts lead from the range to single partitions.
func (s span) levels() (levels int) {
	for reach := 1; reach < s.Count; reach *= fanOut {
		levels++
	}
	return levels
}

// step returns the width of the ranges that this one is cut into. Each level gets about as many pieces as the next.
func (s span) step() int {
	for pieces := 1; ; pieces++ {
		reach := 1
		for range s.levels() {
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
		err = w.flush(ctx, w.to.step())
	}
	if len(records) > 0 {
		w.hold(partition, records)
	}
	return err
}

// Close stores the last blocks, and returns what the producer needs.
func (w *Writer) Close(ctx context.Context) (Sent, error) {
	step := w.to.step()
	if w.bytes < cutBytes {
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
	sizes := make([]int, (w.to.Count+step-1)/step)
	for _, b := range w.blocks {
		sizes[(b.partition-w.to.First)/step] += headerBytes + len(b.data)
	}
	contents := make([][]byte, len(sizes))
	for i, size := range sizes {
		contents[i] = make([]byte, 0, size)
	}
	for _, b := range w.blocks {
		i := (b.partition - w.to.First) / step
		contents[i] = append(binary.LittleEndian.AppendUint64(contents[i], uint64(b.partition)<<32|uint64(len(b.data))), b.data...)
	}
	w.blocks, w.bytes = nil, 0
	pieces, err := w.env.PutPieces(ctx, "blocks", contents...)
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
