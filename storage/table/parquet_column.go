package table

import (
	"bytes"
	"errors"
)

// A parquetColumn puts the pages of a column chunk together into rows.
type parquetColumn struct {
	leaf  parquetLeaf
	cells *cells
	pages pageReader
	page  page
	level int // the next of the page's levels
	value int // the next of its values, which nulls do not have
}

func (c *parquetColumn) start(chunk parquetChunk, w *window) {
	c.pages.start(c.leaf, chunk, w)
	c.page.levels, c.level = 0, 0
}

func (c *parquetColumn) exhausted() bool { return c.level == c.page.levels && c.pages.left == 0 }

// turn moves to the next page, after leaving out unread those whole pages that
// hold no more than skip levels between them. It returns how many they held.
func (c *parquetColumn) turn(skip int64) (skipped int64, err error) {
	if c.pages.left == 0 {
		return 0, errors.New("it has fewer values than its row group has rows")
	}
	c.page.levels, c.level, c.value = 0, 0, 0
	return c.pages.next(&c.page, skip)
}

func (c *parquetColumn) next(rows int64, keep bool) error {
	if c.leaf.maxRepetition == 0 {
		return c.nextValues(rows, keep)
	}
	for range rows {
		if err := c.nextList(keep); err != nil {
			return err
		}
	}
	return nil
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
			skipped, err := c.turn(skip)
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
		case present == n && s.size > 0:
			c.cells.addRows(c.page.values.run(c.value, n), s, n)
		default:
			value := c.value
			for i := range n {
				if present < n && c.page.definition[c.level+i] < c.leaf.maxDefinition {
					c.cells.addNull()
				} else {
					c.cells.addValue(c.page.values.at(value), s)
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
	problem := ""
	for started := false; ; started = true {
		if c.level == c.page.levels {
			if started && c.pages.left == 0 {
				break
			}
			if _, err := c.turn(0); err != nil {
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
		} else if keep {
			c.cells.addElements(c.page.values.run(c.value, n), c.leaf.scalar)
		}
		if c.level, c.value = c.level+n, c.value+present; c.level < c.page.levels {
			break
		}
	}
	if keep && problem != "" {
		c.cells.fail(problem)
	} else if keep {
		c.cells.endRow()
	}
	return nil
}

func (c *parquetColumn) describeNull(firstDefinition byte) string {
	switch {
	case firstDefinition >= c.leaf.listDefinition:
		return "an element of the vector is null"
	case firstDefinition == c.leaf.listDefinition-1:
		return "the vector is empty"
	}
	return "the vector is null"
}
