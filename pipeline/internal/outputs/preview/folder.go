package preview

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
)

// Root returns the folder that preview paths may lead into: the spec's, or
// else the data's own. A glob's is the part before its first wildcard.
func Root(ctx context.Context, data spec.Data) (string, error) {
	if data.PreviewRoot != "" {
		return data.PreviewRoot, nil
	}
	store, err := storage.New(data.Path)
	if err != nil {
		return "", err
	}
	if _, err := store.Stat(ctx, ""); !errors.Is(err, fs.ErrNotExist) {
		return storage.Dir(data.Path), err // it is a file
	}
	wildcard := strings.IndexAny(data.Path, "*?[{")
	if wildcard < 0 {
		return data.Path, nil
	}
	objects, err := store.List(ctx, "")
	if len(objects) > 0 || err != nil { // a folder with an odd name
		return data.Path, err
	}
	return storage.Dir(data.Path[:wildcard+1]), nil
}
