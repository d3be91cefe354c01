package input

import (
	"cmp"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"
)

// An Extent is a run of a file's bytes.
type Extent struct{ Off, Size int64 }

// A piece is an extent that is in memory.
type piece struct {
	off  int64
	data []byte
}

// PreloadBytes is about the most that a reader should preload at once.
const PreloadBytes = 4 << 20

// Preload fetches extents of a remote file in few requests, all at once, and
// serves later reads of them from memory. They replace those of the last call,
// unless all are among those. Extents that the file does not hold are left out.
func (f *File) Preload(extents []Extent) error {
	extents = slices.DeleteFunc(slices.Clone(extents), func(e Extent) bool { return e.Size == 0 || !f.Holds(e.Off, e.Size) })
	if !f.Remote || !slices.ContainsFunc(extents, func(e Extent) bool { return f.InMemory(e.Off, e.Size) == nil }) {
		return nil
	}
	slices.SortFunc(extents, func(a, b Extent) int { return cmp.Compare(a.Off, b.Off) })
	const gap = 32 << 10 // read, to save a request
	joined, spare := extents[:1], int64(PreloadBytes)
	for _, e := range extents[1:] {
		last := &joined[len(joined)-1]
		if between := e.Off - last.Off - last.Size; between <= min(gap, spare) {
			last.Size, spare = max(last.Size, e.Off+e.Size-last.Off), spare-max(between, 0)
		} else {
			joined = append(joined, e)
		}
	}
	f.preloaded = nil
	pieces := make([]piece, len(joined))
	var reads errgroup.Group
	reads.SetLimit(32)
	for i, e := range joined {
		pieces[i] = piece{e.Off, make([]byte, e.Size)}
		reads.Go(func() error { _, err := f.ReadAt(pieces[i].data, e.Off); return err })
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	f.preloaded = pieces
	return nil
}

// InMemory returns n bytes at off if they need no read, and else nil.
func (f *File) InMemory(off, n int64) []byte {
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
