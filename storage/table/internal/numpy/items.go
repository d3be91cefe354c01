package numpy

import (
	"slices"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
)

// An itemFile has an array for each row, named by the row's id, as numpy.savez(path, **vectors) writes it.
type itemFile []*array

// areItems reports whether each array is one vector, and not one column. Their
// shapes cannot tell, so they are columns only if a name or data.vector says so.
func areItems(arrays []*array, h format.Hints) bool {
	if len(arrays) < 2 || h.NoVector || h.Vector != "" && !strings.EqualFold(h.Vector, loneArray) {
		return false
	}
	dims := product(arrays[0].shape)
	return dims > 1 && !slices.ContainsFunc(arrays, func(a *array) bool {
		oneVector := len(a.shape) == 1 || len(a.shape) == 2 && a.shape[0] == 1
		return a.unread != nil || !a.scalar.Numeric() || !oneVector || product(a.shape) != dims ||
			strings.EqualFold(strings.TrimRight(a.name, "_0123456789"), "dim") ||
			a.name != "" && slices.ContainsFunc(h.Names, func(name string) bool { return strings.EqualFold(name, a.name) })
	})
}

func newItemFile(arrays []*array) itemFile {
	for _, a := range arrays {
		a.shape, a.fortran = []int64{1, product(a.shape)}, false
	}
	return arrays
}

func (f itemFile) Fields() []columnar.Field {
	vector := columnar.Field{Name: loneArray, Kind: columnar.KindVector, Dims: int(f[0].width()), Stacked: true}
	vector.FitsFloat32 = !slices.ContainsFunc(f, func(a *array) bool { return !a.scalar.Field("", true).FitsFloat32 })
	return []columnar.Field{{Name: "id", Kind: columnar.KindText}, vector}
}

func (f itemFile) Layout(*input.File, []format.Column) (format.Layout, error) {
	return format.Layout{Rows: int64(len(f)), Marks: []format.Mark{{Step: 1}}}, nil
}

func (f itemFile) Open(in *input.File, columns []format.Column, s format.Span) (format.Cursor, error) {
	return &itemCursor{in, columns, f[s.From:min(int64(len(f)), s.To)]}, nil
}

type itemCursor struct {
	file    *input.File
	columns []format.Column
	left    []*array
}

func (c *itemCursor) Next(n int64, keep bool) (int64, error) {
	n = min(n, int64(len(c.left)))
	for i := int64(0); keep && i < n; i++ {
		for _, column := range c.columns {
			if column.Field == 0 {
				column.AddText(c.left[i].name, false)
			} else if err := c.read(c.left[i], column.Cells); err != nil {
				return 0, err
			}
		}
	}
	c.left = c.left[n:]
	return n, nil
}

func (c *itemCursor) read(a *array, cells *columnar.Cells) error {
	defer c.file.CloseWindows()
	if err := a.checkWidth(cells); err != nil {
		return err
	}
	stored := input.Extent{Off: a.off, Size: a.size()}
	if a.entry != nil {
		stored = input.Extent{Off: a.entry.off, Size: a.entry.packedSize}
	}
	if _, err := c.file.BytesAhead(stored.Off, stored.Size, itemsAhead); err != nil {
		return err
	}
	read, err := a.rowReader(c.file, format.Span{Layout: &format.Layout{Rows: 1}, To: format.ToEnd}, 1, nil)
	if err != nil {
		return err
	}
	return read(cells, 0, 1)
}

// itemsAhead is how many bytes of small arrays are read at once. In S3 each read is a request.
const itemsAhead = 256 << 10
