package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage"
)

// An UnreadableError reports an audit that is damaged or too new. Trying again will not help.
type UnreadableError struct{ Location, Reason string }

func (e *UnreadableError) Error() string {
	return fmt.Sprintf("the audit in %s cannot be read: %s", e.Location, e.Reason)
}

func unreadable(out *storage.Store, format string, args ...any) error {
	return &UnreadableError{out.Location(""), fmt.Sprintf(format, args...)}
}

// LoadResult reads result.json alone. If there is none, the error matches [fs.ErrNotExist].
func LoadResult(ctx context.Context, out *storage.Store) (*result.Result, error) {
	data, err := out.Get(ctx, ResultKey)
	if err != nil {
		return nil, err
	}
	r, err := result.Parse(data)
	if err != nil {
		return nil, unreadable(out, "%v", err)
	}
	return r, nil
}

// Load reads and checks an audit, but for its per-row table.
func Load(ctx context.Context, out *storage.Store) (*Audit, error) { return load(ctx, out, "") }

// LoadBasis is Load for a baseline. It may leave the Display empty.
func LoadBasis(ctx context.Context, out *storage.Store) (*Audit, error) {
	return load(ctx, out, displayFile)
}

func load(ctx context.Context, out *storage.Store, without string) (*Audit, error) {
	r, err := LoadResult(ctx, out)
	if err != nil {
		return nil, err
	}
	contents, _, err := readFolder(ctx, out, r.Audit, without)
	if err != nil {
		return nil, err
	}
	a := &Audit{Result: r}
	if err := a.decode(contents); err != nil {
		return nil, unreadable(out, "%v", err)
	}
	summary := cmp.Or(r.Summary, new(result.Summary))
	if len(summary.Prototypes) != a.Prototypes.Len() || len(summary.Criticisms) != a.Criticisms.Len() || a.Sample.Dims != r.Data.Dims {
		return nil, unreadable(out, "result.json does not agree with the files in %s", r.Audit)
	}
	return a, nil
}

func (a *Audit) decode(contents map[string][]byte) error {
	basis, old := storedBasis{Basis: &a.Basis}, details{Basis: &a.Basis, Display: &a.Display}
	var errs []error
	for name, into := range map[string]any{basisFile: &basis, displayFile: &a.Display, detailsFile: &old} {
		if data, ok := contents[name]; ok {
			errs = append(errs, json.Unmarshal(data, into))
		}
	}
	if a.Sketches = cmp.Or(basis.Piles, old.sketches()); a.Sketches != nil {
		a.Sketches.Sketches = contents[sketchesFile]
	}
	for name, rows := range a.arrowFiles() {
		errs = append(errs, rows.UnmarshalBinary(contents[name]))
	}
	return errors.Join(errs...)
}

// readFolder returns the checked files of an audit's folder but one, by name, and the manifest if it has any.
func readFolder(ctx context.Context, out *storage.Store, folder, without string) (contents map[string][]byte, m *manifest, err error) {
	if !folderPattern.MatchString(folder) {
		return nil, nil, unreadable(out, "result.json names %q, which is no audit folder", folder)
	}
	data, err := out.Get(ctx, path.Join(folder, manifestFile))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		contents, err = readFormat1(ctx, out, folder)
		return contents, nil, err
	case err != nil:
		return nil, nil, err
	case digestOf(data) != path.Base(folder) || json.Unmarshal(data, &m) != nil || m == nil:
		return nil, nil, unreadable(out, "%s/%s does not match its digest", folder, manifestFile)
	case m.Format > format:
		return nil, nil, unreadable(out, "%s has format %d; upgrade embaudit", manifestFile, m.Format)
	}
	contents = map[string][]byte{manifestFile: data}
	for _, f := range m.Files {
		if name := f.Key; name != without {
			f.Key = path.Join(folder, path.Base(name))
			if contents[path.Base(name)], err = f.read(ctx, out); err != nil {
				return nil, nil, err
			}
		}
	}
	return contents, m, nil
}

// read returns the contents of a file whose key is in out, if they are what it says.
func (f File) read(ctx context.Context, out *storage.Store) ([]byte, error) {
	data, err := required(ctx, out, f.Key)
	if err == nil && fileOf(f.Key, data) != f {
		return nil, unreadable(out, "%s does not match its checksum", f.Key)
	}
	return data, err
}

func required(ctx context.Context, out *storage.Store, key string) ([]byte, error) {
	data, err := out.Get(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, unreadable(out, "%s is missing; copy the whole folder, not result.json alone", key)
	}
	return data, err
}

// StoredFiles returns the files of the audit in out by key, and with rows, its per-row table.
// The result's own tables are made again, so they have today's columns. The
// report and run.json are left out if out lacks them.
func StoredFiles(ctx context.Context, out *storage.Store, r *result.Result, rows bool) (files map[string][]byte, table Table, err error) {
	contents, m, err := readFolder(ctx, out, r.Audit, "")
	if err != nil {
		return nil, table, err
	}
	if files, err = withTables(r, contents); err != nil {
		return nil, table, err
	}
	for _, key := range []string{RunKey, ReportKey, ResultKey} {
		if data, err := out.Get(ctx, key); err == nil {
			files[key] = data
		} else if key == ResultKey || !errors.Is(err, fs.ErrNotExist) {
			return nil, table, err
		}
	}
	if rows && r.Findings != nil && r.Findings.Table != "" {
		table, err = storedTable(ctx, out, r.Findings.Table, m)
	}
	return files, table, err
}
