package audit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

// The files in `out`.
const (
	ResultKey = "result.json"
	RunKey    = "run.json"
	ReportKey = "report.html"
)

const (
	detailsFile   = "details.json"
	detailsFormat = 1
)

var folderPattern = regexp.MustCompile(`^audit/[0-9a-f]{24}$`)

type versionedDetails struct {
	Format int `json:"format"`
	*Details
	Supplement *supplementEntry `json:"supplement,omitempty"`
}

func (a *Audit) tables() map[string]*shard.Rows {
	return map[string]*shard.Rows{"sample.arrow": &a.Sample, "prototypes.arrow": &a.Prototypes, "criticisms.arrow": &a.Criticisms}
}

// Files returns all that goes into `out` but the report and run.json, by key.
// It sets a.Result.Audit, the folder that is named after its own contents.
func (a *Audit) Files() (map[string][]byte, error) {
	entry, supplement, err := a.Supplement.encode()
	if err != nil {
		return nil, err
	}
	details, err := json.Marshal(versionedDetails{detailsFormat, &a.Details, entry})
	if err != nil {
		return nil, err
	}
	contents := map[string][]byte{detailsFile: details}
	for name, rows := range a.tables() {
		if contents[name], err = rows.MarshalBinary(); err != nil {
			return nil, err
		}
	}
	a.Result.Audit = "audit/" + digestOf(contents)
	maps.Copy(contents, supplement)

	files, err := a.Result.Tables()
	if err != nil {
		return nil, err
	}
	for name, data := range contents {
		files[path.Join(a.Result.Audit, name)] = data
	}
	files[ResultKey], err = a.Result.Marshal()
	return files, err
}

func digestOf(contents map[string][]byte) string {
	h := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		h.Write(fmt.Appendf(nil, "%s %d\n", name, len(contents[name])))
		h.Write(contents[name])
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:12])
}

// Write stores the files, in no order.
func Write(ctx context.Context, out *storage.Store, files map[string][]byte) error {
	group, ctx := errgroup.WithContext(ctx)
	for key, data := range files {
		group.Go(func() error { return out.Put(ctx, key, data) })
	}
	return group.Wait()
}

// Prune deletes our files in the audit folders of out other than the current ones.
func Prune(ctx context.Context, out *storage.Store, current ...string) error {
	keys, err := superseded(ctx, out, current...)
	if err != nil {
		return err
	}
	return out.Delete(ctx, keys...)
}

func superseded(ctx context.Context, out *storage.Store, current ...string) (keys []string, err error) {
	objects, err := out.List(ctx, "audit")
	for _, o := range objects {
		folder, name := path.Dir(o.Key), path.Base(o.Key)
		ours := folderPattern.MatchString(folder) && slices.Contains(append(folderFiles(), sketchesFile, pilesFile), name) || tableFilePattern.MatchString(o.Key)
		if ours && !slices.Contains(current, folder) {
			keys = append(keys, o.Key)
		}
	}
	return keys, err
}

func folderFiles() []string {
	return append(slices.Sorted(maps.Keys(new(Audit).tables())), detailsFile)
}

// LoadResult reads result.json alone. If there is none, the error matches [fs.ErrNotExist].
func LoadResult(ctx context.Context, out *storage.Store) (*result.Result, error) {
	data, err := out.Get(ctx, ResultKey)
	if err != nil {
		return nil, err
	}
	r, err := result.Parse(data)
	if err != nil {
		return nil, &UnreadableError{out.Location(""), err.Error()}
	}
	return r, nil
}

// An UnreadableError reports an audit that is damaged or too new. Trying again will not help.
type UnreadableError struct{ Location, Reason string }

func (e *UnreadableError) Error() string {
	return fmt.Sprintf("the audit in %s cannot be read: %s", e.Location, e.Reason)
}

// Load reads a whole audit and checks it against its digest.
func Load(ctx context.Context, out *storage.Store) (*Audit, error) {
	r, err := LoadResult(ctx, out)
	if err != nil {
		return nil, err
	}
	f := folder{out, r.Audit}
	if !folderPattern.MatchString(r.Audit) {
		return nil, f.unreadable("result.json names %q, which is no audit folder", r.Audit)
	}
	contents, err := f.read(ctx, path.Base(r.Audit), folderFiles()...)
	if err != nil {
		return nil, err
	}
	a := &Audit{Result: r}
	details := versionedDetails{Details: &a.Details}
	err = json.Unmarshal(contents[detailsFile], &details)
	if details.Format > detailsFormat {
		return nil, f.unreadable("%s has format %d; upgrade embaudit", detailsFile, details.Format)
	}
	for name, rows := range a.tables() {
		err = errors.Join(err, rows.UnmarshalBinary(contents[name]))
	}
	if err != nil {
		return nil, f.unreadable("%v", err)
	}
	summary := cmp.Or(r.Summary, new(result.Summary))
	if len(summary.Prototypes) != a.Prototypes.Len() || len(summary.Criticisms) != a.Criticisms.Len() || a.Sample.Dims != r.Data.Dims {
		return nil, f.unreadable("result.json does not agree with the files in %s", r.Audit)
	}
	if a.Supplement, err = details.Supplement.load(ctx, f); err != nil {
		return nil, err
	}
	return a, nil
}

// A folder is that of an audit which is being loaded.
type folder struct {
	out  *storage.Store
	name string
}

func (f folder) unreadable(format string, args ...any) error {
	return &UnreadableError{f.out.Location(""), fmt.Sprintf(format, args...)}
}

// read returns some of its files, which together must have that digest.
func (f folder) read(ctx context.Context, digest string, names ...string) (contents map[string][]byte, err error) {
	contents = map[string][]byte{}
	for _, name := range names {
		contents[name], err = f.out.Get(ctx, path.Join(f.name, name))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, f.unreadable("%s/%s is missing; copy the whole folder, not result.json alone", f.name, name)
		} else if err != nil {
			return nil, err
		}
	}
	if digestOf(contents) != digest {
		return nil, f.unreadable("the files in %s do not match their digest", f.name)
	}
	return contents, nil
}
