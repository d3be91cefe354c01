package audit

import (
	"context"

	"github.com/embaudit/embaudit/storage/shard"
)

const (
	sketchesFile, pilesFile = "sketches.bin", "piles.arrow"
	supplementFormat        = 1
)

// A Supplement is what the drift test keeps beside the sample.
//
// Its files count towards the folder's name only through their digest in
// details.json. So a version that knows no supplement can still open the audit.
type Supplement struct {
	// Sketches are those of further distinct vectors, as package drift makes them.
	Sketches []byte
	// Piles has a row for each of the vectors that repeat most, and Copies has about how many rows have it.
	Piles  shard.Rows
	Copies []int64
}

// A supplementEntry is what details.json has of a Supplement.
type supplementEntry struct {
	Format int     `json:"format"`
	Digest string  `json:"digest"`
	Copies []int64 `json:"copies,omitempty"`
}

// encode returns nothing for a nil Supplement.
func (s *Supplement) encode() (*supplementEntry, map[string][]byte, error) {
	if s == nil {
		return nil, nil, nil
	}
	piles, err := s.Piles.MarshalBinary()
	contents := map[string][]byte{sketchesFile: s.Sketches, pilesFile: piles}
	return &supplementEntry{supplementFormat, digestOf(contents), s.Copies}, contents, err
}

// load returns nil if there is no entry, or one of a later format: the sample serves without it.
func (e *supplementEntry) load(ctx context.Context, f folder) (*Supplement, error) {
	if e == nil || e.Format > supplementFormat {
		return nil, nil
	}
	contents, err := f.read(ctx, e.Digest, sketchesFile, pilesFile)
	if err != nil {
		return nil, err
	}
	s := &Supplement{Sketches: contents[sketchesFile], Copies: e.Copies}
	if err := s.Piles.UnmarshalBinary(contents[pilesFile]); err != nil {
		return nil, f.unreadable("%v", err)
	}
	return s, nil
}
