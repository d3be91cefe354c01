package audit

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/storage"
)

// The table has a folder of its own, so that a program can open the folder whole.
var tableFilePattern = regexp.MustCompile(`^audit/rows-[0-9a-f]{24}/part-\d{6}\.parquet$`)

// A Table says where the files of a per-row table are. The zero Table has none.
type Table struct {
	From  *storage.Store
	Parts []File

	unchecked bool // the files have not been compared with their sums
}

func partName(i int) string { return fmt.Sprintf("part-%06d.parquet", i) }

// folder returns the table's place in `out`. It is named after its contents, so
// writing it never changes a table that an earlier result.json names.
func (t Table) folder() string {
	var sums []byte
	for _, f := range t.Parts {
		sums = fmt.Appendf(sums, "%s\n", strings.TrimLeft(f.Sum, "0"))
	}
	return "audit/rows-" + digestOf(sums)
}

// SetTable gives the audit its per-row table, and names that in the result.
func (a *Audit) SetTable(t Table) { a.Table, a.Result.Findings.Table = t, t.folder() }

// listed returns the parts under the names that they have in that folder.
func (t Table) listed() (parts []File) {
	for i, f := range t.Parts {
		parts = append(parts, File{partName(i), f.Size, f.Sum})
	}
	return parts
}

// storedTable returns the table in a folder of out. The manifest is nil in format 1.
func storedTable(ctx context.Context, out *storage.Store, folder string, m *manifest) (t Table, err error) {
	if !tableFilePattern.MatchString(path.Join(folder, partName(0))) {
		return t, unreadable(out, "result.json names %q, which is no per-row table", folder)
	}
	if t = (Table{From: out, unchecked: m != nil}); m != nil {
		t.Parts = m.Table
	} else if t.Parts, err = listFormat1(ctx, out, folder); err != nil {
		return t, err
	}
	if t.folder() != folder {
		return t, unreadable(out, "its per-row table %s is missing or damaged", folder)
	}
	for i := range t.Parts {
		t.Parts[i].Key = path.Join(folder, partName(i))
	}
	return t, nil
}

// Copy puts the table into out. It must come before the result.json that names it.
func (t Table) Copy(ctx context.Context, out *storage.Store) error {
	const together = 4 // each may be held in memory
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(together)
	folder := t.folder()
	for i, f := range t.Parts {
		group.Go(func() error {
			key := path.Join(folder, partName(i))
			if !t.unchecked {
				return out.Copy(ctx, key, t.From, f.Key)
			}
			data, err := f.read(ctx, t.From)
			if err != nil {
				return err
			}
			return out.Put(ctx, key, data)
		})
	}
	return group.Wait()
}
