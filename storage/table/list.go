package table

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// A part is one file of a table, as it was when it was listed.
type part struct {
	storage.Object
	format.Layout
	store *storage.Store
	root  string // the store's location as the user gave it, for messages

	needsFloat64 bool // float32 could lose digits of its vectors
	lostIndex    bool // it lacks the pandas index that the first file has

	parsing sync.Mutex
	header  atomic.Pointer[header] // set and cleared by a headerCache
}

func newPart(store *storage.Store, object storage.Object) *part {
	return &part{Object: object, store: store, root: store.Location("")}
}

func (p *part) location() string { return storage.Join(p.root, p.Key) }

func (p *part) remote() bool { return storage.IsS3(p.root) }

// name is the same wherever the table lies, and however the way there is spelt.
func (p *part) name() string { return cmp.Or(p.Key, path.Base(p.location())) }

// verify returns an error if the file is no longer the one that was listed.
// In S3 every read names the version, so there is nothing left to check.
func (p *part) verify(ctx context.Context) error {
	if p.remote() {
		return nil
	}
	now, err := p.store.Stat(ctx, p.Key)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (now.Size != p.Size || now.Version != p.Version) {
		return p.changed()
	}
	return err
}

func (p *part) changed() error {
	return fmt.Errorf("%s %w; run again once it is complete", p.location(), ErrChanged)
}

// partitions returns the columns that Hive-style folders such as label=cat stand for.
func (p *part) partitions() (names, values []string) {
	for folder := range strings.SplitSeq(path.Dir(p.Key), "/") {
		name, value, ok := strings.Cut(folder, "=")
		if !ok {
			continue
		}
		if value == "__HIVE_DEFAULT_PARTITION__" {
			value = ""
		}
		names, values = append(names, unescape(name)), append(values, unescape(value))
	}
	return names, values
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// statPart returns the file at location, or nil if there is none.
func statPart(ctx context.Context, location string) (*part, error) {
	store, err := storage.New(location)
	if err != nil {
		return nil, refusal.New("%v", err).In(location)
	}
	object, err := store.Stat(ctx, "")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return newPart(store, object), err
}

// listParts returns the files that a location stands for, in their order.
func listParts(ctx context.Context, location string) ([]*part, error) {
	if p, err := statPart(ctx, location); p != nil || err != nil {
		return []*part{p}, err
	}
	parts, err := listFolder(ctx, location, "")
	if err != nil {
		return nil, err
	}
	switch {
	case parts != nil:
		parts, err = tableFiles(ctx, location, parts)
	case strings.ContainsAny(location, globCharacters):
		parts, err = listGlob(ctx, location)
	default:
		err = refusal.New("there is no such file, and no folder with files in it").In(location)
	}
	slices.SortFunc(parts, func(a, b *part) int { return compareNames(a.Key, b.Key) })
	return parts, err
}

// listFolder returns the files at any depth whose keys begin with start.
func listFolder(ctx context.Context, location, start string) ([]*part, error) {
	store, err := storage.New(location)
	if err != nil {
		return nil, refusal.New("%v", err).In(location)
	}
	objects, err := store.ListStarting(ctx, start)
	var parts []*part
	for _, object := range objects {
		parts = append(parts, newPart(store, object))
	}
	return parts, err
}

const globCharacters = "*?[{"

func listGlob(ctx context.Context, location string) ([]*part, error) {
	// The folder is the longest that exists, for its own name may look like a pattern.
	var parts []*part
	folder, pattern := location, ""
	for parts == nil && strings.ContainsAny(folder, globCharacters) {
		parent := storage.Dir(folder)
		if parent == folder {
			break
		}
		folder, pattern = parent, path.Join(path.Base(folder), pattern)
		var err error
		if parts, err = listCandidates(ctx, folder, pattern); err != nil {
			return nil, err
		}
	}
	if !doublestar.ValidatePattern(pattern) {
		return nil, refusal.New("there is no such file, and the path is not a valid glob").In(location)
	}
	parts = slices.DeleteFunc(visible(parts), func(p *part) bool {
		// A pattern may also match folders, which stand for the tables in them.
		return !doublestar.MatchUnvalidated(pattern, p.Key) &&
			(formatNamed(p.Key) == nil || !doublestar.MatchUnvalidated(pattern+"/**/*", p.Key))
	})
	if len(parts) == 0 {
		return nil, refusal.New("no file matches").In(location)
	}
	if strings.HasSuffix(pattern, "*") {
		return recognised(parts), nil
	}
	return parts, nil
}

// listCandidates lists enough of a folder to match pattern in it: as a rule,
// what begins as the pattern does, since the rest may be huge or forbidden.
func listCandidates(ctx context.Context, folder, pattern string) ([]*part, error) {
	end := strings.IndexAny(pattern, globCharacters+`\/`)
	if end <= 0 || strings.ContainsAny(folder, globCharacters) { // any file shows that such a folder exists
		return listFolder(ctx, folder, "")
	}
	parts, err := listFolder(ctx, folder, pattern[:end])
	for _, p := range parts {
		if name, _, _ := strings.Cut(p.Key, "/"); isAuditOutput(name) { // only its neighbours tell whether it is one
			return listFolder(ctx, folder, "")
		}
	}
	return parts, err
}

// tableFiles picks a table's files out of all those in its folder.
func tableFiles(ctx context.Context, location string, all []*part) ([]*part, error) {
	if err := foreignFolder(location, all); err != nil {
		return nil, err
	}
	parts := visible(slices.Clone(all))
	for _, p := range all {
		switch p.Key {
		case "dataset_dict.json":
			splits, err := p.store.Folders(ctx, "")
			if err != nil {
				return nil, err
			}
			return nil, refusal.New("this is a Hugging Face DatasetDict with the splits %s", refusal.QuoteAll(splits)).
				In(location).Advise("add the split that you mean to the path")
		case "state.json":
			if saved, err := savedDataset(ctx, p, parts); saved != nil || err != nil {
				return saved, err
			}
		}
	}
	if parts = recognised(parts); len(parts) == 0 {
		return nil, refusal.New("the folder holds no Parquet, Arrow, NumPy, safetensors, fvecs, CSV, TSV or JSON Lines file").In(location)
	}
	return parts, nil
}

// savedDataset returns the files that a Hugging Face state.json names, without
// the caches that lie beside them, or nil if state is some other file.
func savedDataset(ctx context.Context, state *part, parts []*part) ([]*part, error) {
	if state.Size > refusal.MaxLine {
		return nil, nil
	}
	data, err := state.store.Get(ctx, state.Key)
	if err != nil {
		return nil, err
	}
	var dataset struct {
		Files []struct{ Filename string } `json:"_data_files"`
	}
	_ = json.Unmarshal(data, &dataset) // anything else names no files
	var saved []*part
	for _, file := range dataset.Files {
		i := slices.IndexFunc(parts, func(p *part) bool { return p.Key == file.Filename })
		if i < 0 {
			return nil, refusal.New("it names %s, which is missing", refusal.Quote(file.Filename)).In(state.location()).Advise("copy the whole folder again")
		}
		saved = append(saved, parts[i])
	}
	return saved, nil
}

// visible drops hidden files, the markers of Spark and Hadoop, and audits.
func visible(parts []*part) []*part {
	// An audit's folder has two files side by side, or before that its lock or scratch.
	marks := map[string]int{}
	for _, p := range parts {
		if name := path.Base(p.Key); name == "run.json" || name == "result.json" {
			marks[path.Dir(p.Key)]++
		} else if folder, _, ok := strings.Cut("/"+p.Key, "/.embaudit"); ok {
			marks[path.Clean("."+folder)] += 2
		}
	}
	return slices.DeleteFunc(parts, func(p *part) bool {
		folder, below := ".", p.Key
		for {
			name, rest, more := strings.Cut(below, "/")
			hidden := strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
			if hidden || marks[folder] >= 2 && isAuditOutput(name) {
				return true
			}
			if !more {
				return false
			}
			folder, below = path.Join(folder, name), rest
		}
	})
}

// auditOutputs are the names, less extensions, of what an audit puts in its folder.
var auditOutputs = []string{"audit", "criticisms", "importance", "prototypes", "report", "result", "run"}

func isAuditOutput(name string) bool {
	return slices.Contains(auditOutputs, strings.TrimSuffix(name, path.Ext(name)))
}

// recognised keeps the files whose names promise a table, or failing those, the
// ones whose names allow it.
func recognised(parts []*part) []*part {
	keep := func(p *part) bool { return formatNamed(p.Key) != nil }
	if !slices.ContainsFunc(parts, keep) {
		keep = func(p *part) bool { return slices.Contains([]string{"", ".json", ".txt"}, format.Extension(p.Key)) }
	}
	return slices.DeleteFunc(parts, func(p *part) bool { return !keep(p) })
}

// projectorMetadata returns the metadata among a pair of files, as the
// TensorBoard projector names it, or nil.
func projectorMetadata(parts []*part) []*part {
	if len(parts) != 2 {
		return nil
	}
	named := slices.DeleteFunc(slices.Clone(parts), func(p *part) bool {
		stem, _, _ := strings.Cut(strings.ToLower(path.Base(p.Key)), ".")
		return stem != "meta" && stem != "labels" && !strings.HasSuffix(stem, "metadata")
	})
	if len(named) != 1 {
		return nil
	}
	return named
}

// without removes the metadata from a folder that holds both, unless they are all of it.
func without(parts, metadata []*part) []*part {
	absolute := func(p *part) string {
		full, _ := storage.Abs(p.location())
		return cmp.Or(full, p.location())
	}
	drop := map[string]bool{}
	for _, p := range metadata {
		drop[absolute(p)] = true
	}
	if rest := slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return drop[absolute(p)] }); len(rest) > 0 {
		return rest
	}
	return parts
}

// compareNames orders names by their bytes, but runs of digits by their value,
// so that part-2 comes before part-10.
func compareNames(a, b string) int {
	for x, y := a, b; x != "" && y != ""; {
		restX, restY := strings.TrimLeft(x, digits), strings.TrimLeft(y, digits)
		order := cmp.Compare(x[0], y[0])
		if len(restX) < len(x) && len(restY) < len(y) {
			m, n := strings.TrimLeft(x[:len(x)-len(restX)], "0"), strings.TrimLeft(y[:len(y)-len(restY)], "0")
			order = cmp.Or(cmp.Compare(len(m), len(n)), cmp.Compare(m, n))
		} else {
			restX, restY = x[1:], y[1:]
		}
		if x, y = restX, restY; order != 0 {
			return order
		} else if (x == "") != (y == "") {
			return cmp.Compare(len(x), len(y))
		}
	}
	return cmp.Compare(a, b)
}
