package table

import (
	"slices"
	"sync"

	"github.com/embaudit/embaudit/storage/table/internal/input"
)

// In S3 a request takes as long as a megabyte or two does. So a small file is
// fetched whole, and the next ones arrive while it is decoded.
const (
	smallFile     = 4 << 20
	prefetchBytes = 6 << 20
	prefetchFiles = 16
)

// A prefetch is a small file on its way into memory.
type prefetch struct {
	index int // of the file
	wait  func() (*input.File, error)
}

// wantsWhole reports whether the walker should fetch a file in one request.
func (w *walker) wantsWhole(index int) bool {
	p := w.source.parts[index]
	return p.remote() && p.Size <= smallFile && !w.sparse && w.spanOf(index).Whole()
}

// openCurrent opens the current file, and starts to fetch the small ones that follow.
func (w *walker) openCurrent() (*input.File, error) {
	current := w.start.file
	for len(w.prefetched) > 0 && w.prefetched[0].index < current {
		w.dropPrefetch()
	}
	next, bytes := current, int64(0)
	for _, p := range w.prefetched {
		next, bytes = p.index+1, bytes+w.source.parts[p.index].Size
	}
	most := prefetchFiles
	if w.mayStop { // so no more are fetched than have been read
		most = min(most, max(1, len(w.starts)))
	}
	for ; next < w.end && len(w.prefetched) < most; next++ {
		p := w.source.parts[next]
		if p.Rows == 0 {
			continue
		}
		if bytes += p.Size; bytes > prefetchBytes || !w.wantsWhole(next) {
			break
		}
		w.prefetched = append(w.prefetched, w.prefetch(next))
	}
	if len(w.prefetched) == 0 || w.prefetched[0].index != current {
		return w.source.parts[current].open(w.ctx, w.source.headerSize)
	}
	return w.takePrefetch()
}

func (w *walker) prefetch(index int) prefetch {
	p := w.source.parts[index]
	wait := sync.OnceValues(func() (*input.File, error) {
		f, err := p.open(w.ctx, w.source.headerSize)
		if err != nil {
			return nil, err
		}
		if err := p.blame(w.ctx, f, f.Preload([]input.Extent{{Off: 0, Size: f.Size}})); err != nil {
			f.Close()
			return nil, err
		}
		return f, nil
	})
	go wait() //nolint:errcheck // takePrefetch gets the error
	return prefetch{index, wait}
}

func (w *walker) takePrefetch() (*input.File, error) {
	first := w.prefetched[0]
	w.prefetched = slices.Delete(w.prefetched, 0, 1)
	return first.wait()
}

func (w *walker) dropPrefetch() {
	if f, err := w.takePrefetch(); err == nil {
		f.Close()
	}
}
