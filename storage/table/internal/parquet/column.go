package parquet

import (
	"bytes"
	"errors"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/input"
)

// A parquetColumn puts the pages of a column chunk together into rows.
type parquetColumn struct {
	leaf  parquetLeaf
	cells *columnar.Cells
	pages pageReader
	page  *page
	rows  int64 // not yet passed
	level int   // the next of the page's levels
	value int   // the next of its values, which nulls do not have
	// trailing is the rows on the last page that are not wanted. They are passed
	// all the same, to check the offset index by their number.
	trailing int64
}

func (c *parquetColumn) start(s selection, w *input.Window, sparse bool) {
	c.pages.start(c.leaf, s, w, sparse)
	c.page, c.level, c.rows, c.trailing = &noPage, 0, s.last-s.first, 0
}

var noPage page

// nextPage moves to the next page, unless that has at most skip levels. Then it
// leaves the page unread, and returns their number.
func (c *parquetColumn) nextPage(skip int64) (skipped int64, err error) {
	if c.pages.done() {
		return 0, errors.New("it has fewer values than its row group has rows")
	}
	c.level, c.value = 0, 0
	if c.page, skipped, err = c.pages.next(skip); c.page == nil {
		c.page = &noPage
	}
	return skipped, err
}

func (c *parquetColumn) next(rows int64, keep bool) (err error) {
	if c.leaf.maxRepetition == 0 {
		err = c.nextValues(rows, keep)
	} else {
		err = c.nextLists(rows, keep)
	}
	if c.rows -= rows; err == nil && c.rows == 0 && (c.level < c.page.levels || !c.pages.done()) {
		return errors.New("it has more values than its row group has rows")
	}
	if err == nil && c.rows > 0 && c.rows == c.trailing {
		return c.next(c.trailing, false)
	}
	return err
}

func (c *parquetColumn) nextLists(rows int64, keep bool) error {
	for rows > 0 {
		if n := c.regularRows(rows); n > 0 {
			levels := n * c.cells.Width
			if keep {
				c.cells.AddRows(c.page.values.run(c.value, levels), c.leaf.scalar, n)
			}
			c.level, c.value, rows = c.level+levels, c.value+levels, rows-int64(n)
			continue
		}
		if err := c.nextList(keep); err != nil {
			return err
		}
		rows--
	}
	return nil
}

// regularRows returns how many of the next rows, up to most, end within this
// page, if all those have the right length and no nulls. Otherwise it returns 0.
func (c *parquetColumn) regularRows(most int64) int {
	width := c.cells.Width
	if width == 0 || c.cells.List || c.page.values.count < c.page.levels || c.level == c.page.levels {
		return 0
	}
	repetition := c.page.repetition[c.level:]
	n := int(min(most, int64((len(repetition)-1)/width)))
	if n == 0 || repetition[0] != 0 || bytes.IndexByte(repetition[1:], 0) != width-1 ||
		!bytes.Equal(repetition[:(n-1)*width+1], repetition[width:n*width+1]) {
		return 0
	}
	return n
}

// present returns how many of the page's next n levels have a value.
func (c *parquetColumn) present(n int) int {
	if c.page.values.count == c.page.levels {
		return n
	}
	return bytes.Count(c.page.definition[c.level:][:n], []byte{c.leaf.maxDefinition})
}

func (c *parquetColumn) nextValues(rows int64, keep bool) error {
	s := c.leaf.scalar
	for rows > 0 {
		if c.level == c.page.levels {
			skip := rows
			if keep {
				skip = 0
			}
			skipped, err := c.nextPage(skip)
			if err != nil {
				return err
			}
			rows -= skipped
			continue
		}
		n := int(min(rows, int64(c.page.levels-c.level)))
		present := c.present(n)
		switch {
		case !keep:
		case present == n && s.Size > 0:
			c.cells.AddRows(c.page.values.run(c.value, n), s, n)
		default:
			value := c.value
			for i := range n {
				if present < n && c.page.definition[c.level+i] < c.leaf.maxDefinition {
					c.cells.AddNull()
				} else {
					c.cells.AddValue(c.page.values.at(value), s)
					value++
				}
			}
		}
		c.level, c.value, rows = c.level+n, c.value+present, rows-int64(n)
	}
	return nil
}

// nextList passes one row of lists, which ends at the next repetition level of
// 0. That may be in a later page.
func (c *parquetColumn) nextList(keep bool) error {
	problem, items := "", 0
	for started := false; ; started = true {
		if c.level == c.page.levels {
			if started && c.pages.done() {
				break
			}
			if _, err := c.nextPage(0); err != nil {
				return err
			}
		}
		repetition := c.page.repetition[c.level:]
		if first := repetition[0] == 0; first && started {
			break
		} else if !first && !started {
			return errors.New("it starts in the middle of a row")
		}
		n := bytes.IndexByte(repetition[1:], 0) + 1
		if n == 0 {
			n = len(repetition)
		}
		present := c.present(n)
		if present < n {
			problem = c.describeNull(c.page.definition[c.level])
		}
		if keep && c.cells.List {
			for i := range present {
				c.cells.AddValue(c.page.values.at(c.value+i), c.leaf.scalar)
			}
			items += present
		} else if keep && present == n {
			c.cells.AddElements(c.page.values.run(c.value, n), c.leaf.scalar)
		}
		if c.level, c.value = c.level+n, c.value+present; c.level < c.page.levels {
			break
		}
	}
	switch {
	case !keep:
	case problem == nullList:
		c.cells.AddNull()
	case c.cells.List:
		c.cells.JoinLast(items)
	case problem != "":
		c.cells.Fail(problem)
	default:
		c.cells.EndRow()
	}
	return nil
}

const nullList = "the vector is null"

func (c *parquetColumn) describeNull(firstDefinition byte) string {
	switch {
	case firstDefinition >= c.leaf.listDefinition:
		return "an element of the vector is null"
	case firstDefinition == c.leaf.listDefinition-1:
		return "the vector is empty"
	}
	return nullList
}
