package numpy

import (
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/input"
)

// A transposer reads an array in Fortran order by rows, a block of them at a time.
type transposer struct {
	*array
	source       io.ReaderAt
	end          int64  // no row from this one on is wanted
	first, count int64  // the rows in block
	block        []byte // column after column
	out          []byte
}

func (t *transposer) read(c *columnar.Cells, row, n int64) error {
	for step := max(128<<10/t.rowSize(), 1); n > 0; row, n = row+step, n-step {
		rows := min(step, n)
		if row < t.first || row+rows > t.first+t.count {
			if err := t.load(row, rows); err != nil {
				return err
			}
		}
		c.AddRows(t.transpose(row, rows), t.scalar, int(rows))
	}
	return nil
}

func (t *transposer) transpose(row, rows int64) []byte {
	size, width := int64(t.scalar.Size), t.width()
	t.out = input.Resize(t.out, int(rows*t.rowSize()))
	for j := range width {
		from, to := t.block[(j*t.count+row-t.first)*size:][:rows*size], t.out[j*size:]
		if size == 4 {
			for i := range rows {
				*(*[4]byte)(to[i*width*4:]) = [4]byte(from[i*4:])
			}
			continue
		}
		for i := range rows {
			copy(to[i*width*size:][:size], from[i*size:])
		}
	}
	return t.out
}

func (t *transposer) load(row, atLeast int64) error {
	size := int64(t.scalar.Size)
	t.first, t.count = row, min(max(16<<20/t.rowSize()|1, atLeast), t.end-row) // odd, to spread over cache sets
	t.block = input.Resize(t.block, int(t.count*t.rowSize()))
	var reads errgroup.Group
	reads.SetLimit(16)
	for j := range t.width() {
		reads.Go(func() error {
			_, err := t.source.ReadAt(t.block[j*t.count*size:][:t.count*size], (t.stored(j)*t.rows()+row)*size)
			return err
		})
	}
	return reads.Wait()
}

// stored returns where element j of a row, counted in C order, is in Fortran order.
func (t *transposer) stored(j int64) (position int64) {
	for _, n := range slices.Backward(t.shape[1:]) {
		position, j = position*n+j%n, j/n
	}
	return position
}
