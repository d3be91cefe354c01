package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/embaudit/embaudit/storage"
)

// detailsFile has both the [Basis] and the [Display] in an audit of format 1.
// That has no manifest: its folders are named after the digests of their files.
const detailsFile = "details.json"

type details struct {
	*Basis
	*Display
	// Supplement vouches for the sketches and the piles, if there are any.
	Supplement *struct {
		Digest string  `json:"digest"`
		Copies []int64 `json:"copies"`
	} `json:"supplement"`
}

func (d details) sketches() *DriftSketches {
	if d.Supplement == nil {
		return nil
	}
	return &DriftSketches{Copies: d.Supplement.Copies}
}

func readFormat1(ctx context.Context, out *storage.Store, folder string) (map[string][]byte, error) {
	if _, err := out.Stat(ctx, path.Join(folder, detailsFile)); errors.Is(err, fs.ErrNotExist) {
		return nil, missing(out, path.Join(folder, manifestFile))
	}
	contents := map[string][]byte{}
	read := func(digest string, sortedNames ...string) (err error) {
		var all []byte
		for _, name := range sortedNames {
			if contents[name], err = required(ctx, out, path.Join(folder, name)); err != nil {
				return err
			}
			all = append(fmt.Appendf(all, "%s %d\n", name, len(contents[name])), contents[name]...)
		}
		if digestOf(all) != digest {
			return unreadable(out, folder, "the files in %s do not match their digest", folder)
		}
		return nil
	}
	if err := read(path.Base(folder), criticismsFile, detailsFile, prototypesFile, sampleFile); err != nil {
		return nil, err
	}
	var d details
	if json.Unmarshal(contents[detailsFile], &d) != nil || d.Supplement == nil { // decoding reports what is wrong
		return contents, nil
	}
	return contents, read(d.Supplement.Digest, pilesFile, sketchesFile)
}

// listFormat1 reads the parts of a per-row table, to list them as a manifest would.
func listFormat1(ctx context.Context, out *storage.Store, folder string) (parts []File, err error) {
	for {
		data, err := out.Get(ctx, path.Join(folder, partName(len(parts))))
		if errors.Is(err, fs.ErrNotExist) {
			return parts, nil
		} else if err != nil {
			return nil, err
		}
		parts = append(parts, fileOf(partName(len(parts)), data))
	}
}
