package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage"
)

// Replaced returns the keys of the objects in out that a new audit would replace
// or delete. Of those, foreign is one that embaudit did not write, if there is any.
func Replaced(ctx context.Context, out *storage.Store) (keys []string, foreign string, err error) {
	if keys, err = superseded(ctx, out); err != nil {
		return nil, "", err
	}
	tables, err := new(result.Result).Tables()
	if err != nil {
		return nil, "", err
	}
	// The audit folder is written first, so it vouches for files that are damaged or say nothing.
	vouched := len(keys) > 0
	names := append([]string{ResultKey, RunKey, ReportKey}, slices.Sorted(maps.Keys(tables))...)
	heads, err := readHeads(ctx, out, names)
	if err != nil {
		return nil, "", err
	}
	for i, head := range heads {
		vouched = vouched || isOurs(names[i], head)
	}
	for i, head := range heads {
		if head != nil {
			keys = append(keys, names[i])
		}
		if foreign == "" && len(head) > 0 && !isOurs(names[i], head) && (!vouched || isSoundJSON(head)) {
			foreign = names[i]
		}
	}
	return keys, foreign, nil
}

const headBytes = 16 << 10

// readHeads returns the start of each object, or nil for one that is missing.
func readHeads(ctx context.Context, out *storage.Store, keys []string) ([][]byte, error) {
	heads := make([][]byte, len(keys))
	var group errgroup.Group
	for i, key := range keys {
		group.Go(func() error {
			file, err := out.Open(ctx, key)
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			} else if err != nil {
				return err
			}
			defer file.Close()
			heads[i] = make([]byte, min(file.Size(), headBytes))
			_, err = file.ReadAt(heads[i], 0)
			return err
		})
	}
	return heads, group.Wait()
}

// isSoundJSON reports whether a file starts as a JSON document that says something, which damage seldom leaves.
func isSoundJSON(head []byte) bool {
	err := json.NewDecoder(bytes.NewReader(head)).Decode(new(json.RawMessage))
	return len(head) > len("null\n") && bytes.ContainsAny(head[:1], "{[") && (err == nil || len(head) == headBytes && errors.Is(err, io.ErrUnexpectedEOF))
}

// isOurs goes by the start of a file alone.
func isOurs(key string, data []byte) bool {
	has := func(text string) bool { return bytes.Contains(data, []byte(text)) }
	switch key {
	case ResultKey:
		return has(`"format"`) && (has(`"audit/`) || has(`"skipped_rows"`))
	case RunKey:
		return has(`"format"`) && has(`"resumed"`)
	case ReportKey:
		return has("embaudit")
	}
	return false
}
