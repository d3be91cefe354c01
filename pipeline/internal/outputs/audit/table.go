package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage"
)

// The table has a folder of its own, so that a program can open the folder whole.
var tableFilePattern = regexp.MustCompile(`^audit/rows-[0-9a-f]{24}/part-\d{6}\.parquet$`)

// ErrNoTable ends the error for an audit that is stored without its per-row table.
var ErrNoTable = errors.New("--skip-rows copies the rest")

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

// StoredTable returns the per-row table of an audit that [Load] has read from out. If none of it is there,
// as after a copy that left it out, the error matches [ErrNoTable].
func (a *Audit) StoredTable(ctx context.Context, out *storage.Store) (t Table, err error) {
	folder := cmp.Or(a.Result.Findings, new(result.Findings)).Table
	if folder == "" {
		return t, nil
	} else if !tableFilePattern.MatchString(path.Join(folder, partName(0))) {
		return t, unreadable(out, ResultKey, "result.json names %q, which is no per-row table", folder)
	}
	if there, err := out.List(ctx, folder); err != nil || len(there) == 0 {
		return t, cmp.Or(err, fmt.Errorf("%w: %w", unreadable(out, folder, "%s is missing", folder), ErrNoTable))
	}
	if t = (Table{From: out, unchecked: a.stored.manifest != nil}); t.unchecked {
		t.Parts = slices.Clone(a.stored.manifest.Table)
	} else if t.Parts, err = listFormat1(ctx, out, folder); err != nil {
		return t, err
	}
	if t.folder() != folder {
		return t, unreadable(out, path.Join(folder, "*.parquet"), "a part of its per-row table %s is missing or damaged", folder)
	}
	for i := range t.Parts {
		t.Parts[i].Key = path.Join(folder, partName(i))
	}
	return t, nil
}

// Check reads the table, and compares it with its sums.
func (t Table) Check(ctx context.Context) error {
	return t.each(ctx, func(ctx context.Context, _ string, f File) (err error) {
		if t.unchecked {
			_, err = f.read(ctx, t.From)
		}
		return err
	})
}

// Copy puts the table into out. It must come before the result.json that names it.
func (t Table) Copy(ctx context.Context, out *storage.Store) error {
	return t.each(ctx, func(ctx context.Context, key string, f File) error {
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

// each calls do with every part, and the key that it has in an audit.
func (t Table) each(ctx context.Context, do func(ctx context.Context, key string, f File) error) error {
	const together = 4 // each may be held in memory
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(together)
	folder := t.folder()
	for i, f := range t.Parts {
		group.Go(func() error { return do(ctx, path.Join(folder, partName(i)), f) })
	}
	return group.Wait()
}
