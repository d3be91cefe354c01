package audit

import (
	"context"
	"errors"
	"io/fs"
	"path"

	"github.com/embaudit/embaudit/storage"
)

// StoredFiles returns the files of an audit that [Load] read from out, by key.
// The tables are made again, so they have today's columns. The report and
// run.json are left out if out lacks them.
func (a *Audit) StoredFiles(ctx context.Context, out *storage.Store) (map[string][]byte, error) {
	files, err := a.Result.Tables()
	if err != nil {
		return nil, err
	}
	keys := []string{RunKey, ReportKey, ResultKey}
	names := folderFiles()
	if a.Supplement != nil {
		names = append(names, sketchesFile, pilesFile)
	}
	for _, name := range names {
		keys = append(keys, path.Join(a.Result.Audit, name))
	}
	for _, key := range keys {
		data, err := out.Get(ctx, key)
		if optional := key == RunKey || key == ReportKey; optional && errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		files[key] = data
	}
	return files, nil
}
