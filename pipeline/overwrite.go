package pipeline

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/lock"
	"github.com/embaudit/embaudit/storage"
)

// files returns the locations of all that the audit reads, but for its baseline.
func (in *input) files() []string {
	im, holdout := in.spec.Importance, in.spec.Summary.Holdout
	files := append(in.data.Table.Files(), holdout.Path, holdout.Metadata, im.Concepts.Path, im.Concepts.Names, im.Classes.Path, im.Classes.Names)
	return slices.DeleteFunc(files, func(location string) bool { return location == "" })
}

// checkOut refuses a run that would replace or delete one of its inputs, or another program's file.
func checkOut(ctx context.Context, lease *lock.Run, inputs []string) error {
	out, err := storage.New(lease.Out())
	if err != nil {
		return err
	}
	keys, foreign, err := audit.Replaced(ctx, out)
	if err != nil {
		return err
	}
	replaced := newFileSet(out, keys)
	for _, input := range inputs {
		if replaced.has(input) {
			return invalid("%s is an input, and this audit would replace it with its results; choose another out, or copy the input elsewhere", input)
		}
		if isBelow(input, lease.Folder()) {
			return invalid("%s is an input, and lies in the scratch that this audit deletes; choose another out or work, or copy the input elsewhere", input)
		}
	}
	if foreign != "" {
		return invalid("%s was not written by embaudit, and this audit would replace it; choose another out, or move the file away", out.Location(foreign))
	}
	return nil
}

// A fileSet recognises its files under any path or link that leads to them.
type fileSet struct {
	objects []string // in S3
	files   []os.FileInfo
}

func newFileSet(store *storage.Store, keys []string) (set fileSet) {
	for _, key := range keys {
		if location := store.Location(key); storage.IsS3(location) {
			set.objects = append(set.objects, location)
		} else if info, err := os.Stat(location); err == nil {
			set.files = append(set.files, info)
		}
	}
	return set
}

func (set fileSet) has(location string) bool {
	if storage.IsS3(location) || len(set.files) == 0 {
		return slices.Contains(set.objects, location)
	}
	info, err := os.Stat(location)
	return err == nil && slices.ContainsFunc(set.files, func(file os.FileInfo) bool { return os.SameFile(file, info) })
}

// isBelow takes a folder whose path is absolute.
func isBelow(location, folder string) bool {
	location, _ = storage.Abs(location)
	return strings.HasPrefix(location, folder+"/")
}
