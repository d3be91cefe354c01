package ipc

import (
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/embaudit/embaudit/storage/table/internal/input"
)

// A frameCodec keeps a pool of decoders of a streaming format, which are costly to make.
type frameCodec struct {
	pool  sync.Pool
	reset func(decoder any, r io.Reader) (io.Reader, error) // decoder may be nil
}

var lz4Frames = &frameCodec{reset: func(decoder any, r io.Reader) (io.Reader, error) {
	d, ok := decoder.(*lz4.Reader)
	if !ok {
		return lz4.NewReader(r), nil
	}
	d.Reset(r)
	return d, nil
}}

var zstdFrames = &frameCodec{reset: func(decoder any, r io.Reader) (io.Reader, error) {
	d, ok := decoder.(*zstd.Decoder)
	if !ok {
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	}
	return d, d.Reset(r)
}}

// open returns what r decodes to.
func (c *frameCodec) open(r io.Reader) (io.ReadCloser, error) {
	decoder, err := c.reset(c.pool.Get(), r)
	if err != nil {
		return nil, err
	}
	return input.ReadCloser{Reader: decoder, OnClose: func() error { c.pool.Put(decoder); return nil }}, nil
}
