package table

import (
	"cmp"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"
)

// An extent is a run of a file's bytes.
type extent struct{ off, size int64 }

// A piece is an extent that is in memory.
type piece struct {
	off  int64
	data []byte
}

// preloadBytes is about the most that a reader should preload at once.
const preloadBytes = 4 << 20

// preload fetches extents of a remote file in few requests, all at once, and
// serves later reads of them from memory. They replace those of the last call,
// unless all are among those. Extents that the file does not hold are left out.
func (f *file) preload(extents []extent) error {
	extents = slices.DeleteFunc(slices.Clone(extents), func(e extent) bool { return e.size == 0 || !f.holds(e.off, e.size) })
	if !f.remote || !slices.ContainsFunc(extents, func(e extent) bool { return f.inMemory(e.off, e.size) == nil }) {
		return nil
	}
	slices.SortFunc(extents, func(a, b extent) int { return cmp.Compare(a.off, b.off) })
	const gap = 32 << 10 // read, to save a request
	joined, spare := extents[:1], int64(preloadBytes)
	for _, e := range extents[1:] {
		last := &joined[len(joined)-1]
		if between := e.off - last.off - last.size; between <= min(gap, spare) {
			last.size, spare = max(last.size, e.off+e.size-last.off), spare-max(between, 0)
		} else {
			joined = append(joined, e)
		}
	}
	f.preloaded = nil
	pieces := make([]piece, len(joined))
	var reads errgroup.Group
	reads.SetLimit(32)
	for i, e := range joined {
		pieces[i] = piece{e.off, make([]byte, e.size)}
		reads.Go(func() error { _, err := f.ReadAt(pieces[i].data, e.off); return err })
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	f.preloaded = pieces
	return nil
}

// inMemory returns n bytes at off if they need no read, and else nil.
func (f *file) inMemory(off, n int64) []byte {
	if i := sort.Search(len(f.preloaded), func(i int) bool { return f.preloaded[i].off > off }); i > 0 {
		if data := f.preloaded[i-1].cut(off, n); data != nil {
			return data
		}
	}
	return f.nearby.cut(off, n)
}

func (p piece) cut(off, n int64) []byte {
	if off < p.off || n > int64(len(p.data))-(off-p.off) {
		return nil
	}
	return p.data[off-p.off:][:n:n]
}
