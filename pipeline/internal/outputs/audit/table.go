package audit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/storage"
)

// The table has a folder of its own, so that a program can open the folder whole.
var tableFilePattern = regexp.MustCompile(`^audit/rows-[0-9a-f]{24}/part-\d{6}\.parquet$`)

// A Table is the files of the per-row table, where workers left them.
type Table struct {
	From  *storage.Store
	Files []TableFile
}

// A TableFile is a key, and a checksum of what lies there.
type TableFile struct {
	Key string
	Sum uint64
}

// Folder returns the table's place in `out`. It is named after its contents, so
// writing it never changes a table that an earlier result.json names.
func (t Table) Folder() string {
	h := sha256.New()
	for _, f := range t.Files {
		h.Write(fmt.Appendf(nil, "%x\n", f.Sum))
	}
	return fmt.Sprintf("audit/rows-%x", h.Sum(nil)[:12])
}

// Copy puts the table into out. It must come before the result.json that names it.
func (t Table) Copy(ctx context.Context, out *storage.Store) error {
	return t.copyTo(ctx, out, t.Folder())
}

// CopyTable copies the table of an audit that was loaded from one store to another, if it has one.
func (a *Audit) CopyTable(ctx context.Context, to, from *storage.Store) error {
	f := a.Result.Findings
	if f == nil || f.Table == "" {
		return nil
	}
	objects, err := from.List(ctx, "audit")
	if err != nil {
		return err
	}
	t := Table{From: from}
	for _, o := range objects {
		if o.Key == partKey(f.Table, len(t.Files)) && tableFilePattern.MatchString(o.Key) {
			t.Files = append(t.Files, TableFile{Key: o.Key})
		}
	}
	if len(t.Files) == 0 {
		return &UnreadableError{Location: from.Location(""), Reason: "its per-row table " + f.Table + " is missing"}
	}
	return t.copyTo(ctx, to, f.Table)
}

func partKey(folder string, i int) string { return fmt.Sprintf("%s/part-%06d.parquet", folder, i) }

func (t Table) copyTo(ctx context.Context, out *storage.Store, folder string) error {
	const together = 4 // between a folder and S3, each is held in memory
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(together)
	for i, f := range t.Files {
		group.Go(func() error { return out.Copy(ctx, partKey(folder, i), t.From, f.Key) })
	}
	return group.Wait()
}
