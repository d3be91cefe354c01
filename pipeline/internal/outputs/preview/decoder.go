package preview

import (
	"cmp"
	"context"
	"runtime/debug"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/storage/table"
)

const (
	// leastRoom is enough for an ordinary photograph of four megapixels.
	leastRoom = 16 << 20
	// A file over smallFile is in memory alone.
	smallFile = 4 << 20
)

// Memory is what a process has left to decode images in.
type Memory interface {
	Spare() int64
	// Lacks returns the error for an image that needs so much more.
	Lacks(bytes int64, remedy string) error
}

// A decoder makes previews, of as many images at once as its room holds.
type decoder struct {
	root      string
	memory    Memory
	room      int64
	free      *semaphore.Weighted
	largeFile sync.Mutex
}

func newDecoder(root string, memory Memory) *decoder {
	room := leastRoom + max(memory.Spare(), 0)
	return &decoder{root: root, memory: memory, room: room, free: semaphore.NewWeighted(room)}
}

type converted struct {
	audit.Preview
	fileBytes int // of the image that it was made from
}

// convertAll makes thumbnails of the full size for the first so many rows.
func (d *decoder) convertAll(ctx context.Context, rows []int64, cells map[int64]table.Preview, full int) ([]converted, error) {
	made := make([]converted, len(rows))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for i, row := range rows {
		size := side
		if i >= full {
			size = extraSide
		}
		group.Go(func() (err error) {
			if ctx.Err() == nil {
				made[i], err = d.convert(ctx, cells[row], size)
			}
			return cmp.Or(err, ctx.Err())
		})
	}
	return made, group.Wait()
}

func (d *decoder) convert(ctx context.Context, cell table.Preview, side int) (_ converted, err error) {
	data, alone := cell.Bytes, false
	if len(data) == 0 && IsPath(cell.Text) {
		data, err = read(ctx, d.root, cell.Text, func(size int64) {
			if alone = size > smallFile; alone {
				d.largeFile.Lock()
			}
		})
	}
	need := decodingBytes(data)
	if alone {
		defer d.largeFile.Unlock()
		need += int64(len(data))
	}
	if need > d.room {
		return converted{}, d.memory.Lacks(need-d.room, "show smaller pictures")
	} else if err := d.free.Acquire(ctx, need); err != nil {
		return converted{}, err
	}
	defer d.free.Release(need)
	if need > d.room/8 { // the collector would come too late for the next
		defer debug.FreeOSMemory()
	}
	if small := thumbnail(data, side); small.Image != nil {
		return converted{small, len(data)}, nil
	}
	return converted{Preview: audit.Preview{Text: shorten(cell.Text)}}, err
}
