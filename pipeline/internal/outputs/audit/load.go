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
type UnreadableError struct {
	Location string
	Key      string // of the file or folder at fault
	Reason   string
}

func (e *UnreadableError) Error() string {
	return fmt.Sprintf("the audit in %s cannot be read: %s", e.Location, e.Reason)
}

func unreadable(out *storage.Store, key, format string, args ...any) error {
	return &UnreadableError{out.Location(""), key, fmt.Sprintf(format, args...)}
}

func missing(out *storage.Store, key string) error {
	return unreadable(out, key, "%s is missing; copy the whole folder, not result.json alone", key)
}

func altered(out *storage.Store, key string) error {
	return unreadable(out, key, "%s does not match its checksum; restore it from a copy, or run the audit again", key)
}

// LoadResult reads and checks result.json alone. If there is none, the error matches [fs.ErrNotExist].
func LoadResult(ctx context.Context, out *storage.Store) (*result.Result, error) {
	r, _, err := readResult(ctx, out)
	return r, err
}

// readResult reads only as much of the audit's folder as vouches for the result.
func readResult(ctx context.Context, out *storage.Store) (r *result.Result, s stored, err error) {
	if s.result, err = out.Get(ctx, ResultKey); err != nil {
		return nil, s, err
	}
	if r, err = result.Parse(s.result); err != nil {
		return nil, s, unreadable(out, ResultKey, "%v", err)
	}
	if s.folder, s.manifest, err = openFolder(ctx, out, r.Audit); err != nil {
		return nil, s, err
	}
	if s.sealed() && s.manifest.Result != sumOf(s.result, r.Audit) {
		return nil, s, altered(out, ResultKey)
	}
	return r, s, nil
}

// stored is an audit as it was read.
type stored struct {
	result   []byte
	folder   map[string][]byte // by name
	manifest *manifest         // nil in format 1
}

// sealed reports whether result.json and run.json have checksums.
func (s stored) sealed() bool { return s.manifest != nil && s.manifest.Result != "" }

// Load reads and checks an audit, but for run.json and its per-row table.
func Load(ctx context.Context, out *storage.Store) (*Audit, error) { return load(ctx, out, "") }

// LoadBasis is Load for a baseline. It may leave the Display empty.
func LoadBasis(ctx context.Context, out *storage.Store) (*Audit, error) {
	return load(ctx, out, displayFile)
}

func load(ctx context.Context, out *storage.Store, without string) (*Audit, error) {
	r, s, err := readResult(ctx, out)
	if err != nil {
		return nil, err
	}
	for _, f := range cmp.Or(s.manifest, new(manifest)).Files {
		if name := f.Key; name != without {
			f.Key = path.Join(r.Audit, path.Base(name))
			if s.folder[path.Base(name)], err = f.read(ctx, out); err != nil {
				return nil, err
			}
		}
	}
	a := &Audit{Result: r, stored: s}
	if err := a.decode(s.folder); err != nil {
		return nil, unreadable(out, r.Audit, "%v", err)
	}
	if without != "" { // a baseline is never copied
		a.stored = stored{}
	}
	summary := cmp.Or(r.Summary, new(result.Summary))
	if len(summary.Prototypes) != a.Prototypes.Len() || len(summary.Criticisms) != a.Criticisms.Len() || a.Sample.Dims != r.Data.Dims {
		return nil, unreadable(out, ResultKey, "result.json does not agree with the files in %s", r.Audit)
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

// openFolder returns the checked manifest of an audit's folder, and its contents by name. Format 1 has none, and gives all its files.
func openFolder(ctx context.Context, out *storage.Store, folder string) (contents map[string][]byte, m *manifest, err error) {
	if !folderPattern.MatchString(folder) {
		return nil, nil, unreadable(out, ResultKey, "result.json names %q, which is no audit folder", folder)
	}
	data, err := out.Get(ctx, path.Join(folder, manifestFile))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		contents, err = readFormat1(ctx, out, folder)
		return contents, nil, err
	case err != nil:
		return nil, nil, err
	case digestOf(data) != path.Base(folder) || json.Unmarshal(data, &m) != nil || m == nil:
		return nil, nil, altered(out, path.Join(folder, manifestFile))
	case m.Format > format:
		return nil, nil, unreadable(out, path.Join(folder, manifestFile), "%s has format %d; upgrade embaudit", manifestFile, m.Format)
	}
	return map[string][]byte{manifestFile: data}, m, nil
}

// read returns the contents of a file whose key is in out, if they are what it says.
func (f File) read(ctx context.Context, out *storage.Store) ([]byte, error) {
	data, err := required(ctx, out, f.Key)
	if err == nil && fileOf(f.Key, data) != f {
		return nil, altered(out, f.Key)
	}
	return data, err
}

func required(ctx context.Context, out *storage.Store, key string) ([]byte, error) {
	data, err := out.Get(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missing(out, key)
	}
	return data, err
}

// StoredFiles is [Audit.Files] for an audit that [Load] has read. Those that were checked stay
// as they are. The result's own tables are made again, so they are whole and have today's columns.
func (a *Audit) StoredFiles() (map[string][]byte, error) {
	files, err := withTables(a.Result, a.stored.folder)
	if err == nil {
		files[ResultKey] = a.stored.result
	}
	return files, err
}
