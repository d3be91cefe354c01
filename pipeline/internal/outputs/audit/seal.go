package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage"
)

// sumOf returns the checksum of a JSON file, less a value in it that depends on that checksum. Spacing does not count.
func sumOf(document []byte, dependent string) string {
	var compact bytes.Buffer
	_ = json.Compact(&compact, bytes.ReplaceAll(document, []byte(`"`+dependent+`"`), []byte(`""`))) // it has been parsed
	return Checksum(xxh3.Hash(compact.Bytes()))
}

// MarshalRun returns run.json for an audit whose [Audit.Files] have been made. That file differs from
// run to run, so it carries its own checksum and stays out of the manifest.
func (a *Audit) MarshalRun(run *result.Run) ([]byte, error) {
	run.Audit, run.Checksum = a.Result.Audit, "pending"
	data, err := run.Marshal()
	if err != nil {
		return nil, err
	}
	run.Checksum = sumOf(data, run.Checksum)
	return run.Marshal()
}

// LoadRun reads and checks the run.json of a loaded audit. It returns a blank run and no contents if an audit
// without checksums has none, or if the file is that of a later run, which has yet to store its result.
func (a *Audit) LoadRun(ctx context.Context, out *storage.Store) (*result.Run, []byte, error) {
	data, err := out.Get(ctx, RunKey)
	switch {
	case errors.Is(err, fs.ErrNotExist) && a.stored.sealed():
		return nil, nil, missing(out, RunKey)
	case errors.Is(err, fs.ErrNotExist):
		return new(result.Run), nil, nil
	case err != nil:
		return nil, nil, err
	}
	run, err := result.ParseRun(data)
	switch {
	case err != nil:
		return nil, nil, unreadable(out, RunKey, "%v", err)
	case run.Checksum == "" && !a.stored.sealed():
		return run, data, nil
	case run.Checksum != sumOf(data, run.Checksum):
		return nil, nil, altered(out, RunKey)
	case run.Audit != a.Result.Audit:
		return new(result.Run), nil, nil
	}
	return run, data, nil
}
