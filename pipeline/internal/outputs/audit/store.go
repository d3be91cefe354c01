package audit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/zeebo/xxh3"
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

// The files in an audit's folder, which is named after the digest of the manifest.
const (
	manifestFile = "manifest.json"
	basisFile    = "baseline.json"
	displayFile  = "report.json"
	sketchesFile = "sketches.bin"

	sampleFile, prototypesFile, criticismsFile, pilesFile = "sample.arrow", "prototypes.arrow", "criticisms.arrow", "piles.arrow"
)

// format is that of the manifest, and of all that it lists.
const format = 2

var folderPattern = regexp.MustCompile(`^audit/[0-9a-f]{24}$`)

// A manifest lists every other file of an audit under audit/.
type manifest struct {
	Format int    `json:"format"`
	Result string `json:"result,omitempty"` // the checksum of result.json, by [sumOf]
	Files  []File `json:"files"`            // beside the manifest
	Table  []File `json:"table,omitempty"`  // in the folder that the result names as findings.table
}

// A File is a name or a key, and what is stored under it.
type File struct {
	Key  string `json:"name"`
	Size int64  `json:"size"`
	Sum  string `json:"xxh3"`
}

// Checksum spells an XXH3 hash as a [File] has it.
func Checksum(sum uint64) string { return fmt.Sprintf("%016x", sum) }

func fileOf(key string, data []byte) File {
	return File{key, int64(len(data)), Checksum(xxh3.Hash(data))}
}

func digestOf(data []byte) string { return fmt.Sprintf("%.12x", sha256.Sum256(data)) }

// storedBasis is the contents of baseline.json.
type storedBasis struct {
	*Basis
	Piles *DriftSketches `json:"piles"`
}

// arrowFiles returns the rows that are stored, by the names of their files.
func (a *Audit) arrowFiles() map[string]*shard.Rows {
	files := map[string]*shard.Rows{sampleFile: &a.Sample, prototypesFile: &a.Prototypes, criticismsFile: &a.Criticisms}
	if a.Sketches != nil {
		files[pilesFile] = &a.Sketches.Piles
	}
	return files
}

// Files returns all that goes into `out` but the per-row table, the report and run.json, by key.
// It sets the name of the audit's folder in a.Result.
func (a *Audit) Files() (map[string][]byte, error) {
	basis, basisErr := json.Marshal(storedBasis{&a.Basis, a.Sketches})
	display, err := json.Marshal(a.Display)
	if err := cmp.Or(basisErr, err); err != nil {
		return nil, err
	}
	contents := map[string][]byte{basisFile: basis, displayFile: display}
	if a.Sketches != nil {
		contents[sketchesFile] = a.Sketches.Sketches
	}
	for name, rows := range a.arrowFiles() {
		if contents[name], err = rows.MarshalBinary(); err != nil {
			return nil, err
		}
	}
	a.Result.Audit = "audit/pending"
	text, err := a.Result.Marshal()
	if err != nil {
		return nil, err
	}
	m := manifest{Format: format, Result: sumOf(text, a.Result.Audit), Table: a.Table.listed()}
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		m.Files = append(m.Files, fileOf(name, contents[name]))
	}
	if contents[manifestFile], err = json.MarshalIndent(m, "", "  "); err != nil {
		return nil, err
	}
	a.Result.Audit = "audit/" + digestOf(contents[manifestFile])
	files, err := withTables(a.Result, contents)
	if err == nil {
		files[ResultKey], err = a.Result.Marshal()
	}
	return files, err
}

// withTables returns the result's own tables and the contents of its folder, by their keys in `out`.
func withTables(r *result.Result, contents map[string][]byte) (map[string][]byte, error) {
	files, err := r.Tables()
	if err != nil {
		return nil, err
	}
	for name, data := range contents {
		files[path.Join(r.Audit, name)] = data
	}
	return files, nil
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
	names := []string{manifestFile, basisFile, displayFile, sketchesFile, sampleFile, prototypesFile, criticismsFile, pilesFile, detailsFile}
	objects, err := out.List(ctx, "audit")
	for _, o := range objects {
		folder := path.Dir(o.Key)
		ours := folderPattern.MatchString(folder) && slices.Contains(names, path.Base(o.Key)) || tableFilePattern.MatchString(o.Key)
		if ours && !slices.Contains(current, folder) {
			keys = append(keys, o.Key)
		}
	}
	return keys, err
}
