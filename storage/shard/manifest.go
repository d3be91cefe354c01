package shard

import (
	"encoding/json"
	"fmt"
)

const format = 1

// A Manifest lists the shards of one table.
type Manifest struct {
	Rows      int64     `json:"rows"`
	Dims      int       `json:"dims"`
	ShardRows int       `json:"shard_rows"`       // in every shard but the last
	Centre    []float32 `json:"centre"`           // already subtracted from the vectors
	Groups    []string  `json:"groups,omitempty"` // the labels, if the rows are grouped by them
	Shards    []Entry   `json:"shards"`
}

// An Entry describes one shard.
type Entry struct {
	Key     string          `json:"key"`
	Size    int64           `json:"size"`
	Rows    int             `json:"rows"`
	Runs    []Run           `json:"runs"`
	Columns map[string]span `json:"columns"`
}

// A Run is a stretch of a shard's rows that belong to one group. Groups follow
// one another through the shards, and a table that is not grouped is group 0.
type Run struct {
	Group int `json:"group"`
	Len   int `json:"len"`
}

type versioned struct {
	Format int `json:"format"`
	*Manifest
}

// Marshal returns the manifest as JSON.
func (m *Manifest) Marshal() ([]byte, error) { return json.Marshal(versioned{format, m}) }

// ParseManifest reads what [Manifest.Marshal] wrote.
func ParseManifest(data []byte) (*Manifest, error) {
	v := versioned{Manifest: new(Manifest)}
	if err := json.Unmarshal(data, &v); err != nil {
		return nil, fmt.Errorf("manifest: %w: %w", ErrDamaged, err)
	}
	if v.Format != format {
		return nil, fmt.Errorf("the manifest has format %d and this version reads %d; upgrade embaudit", v.Format, format)
	}
	for _, e := range v.Shards {
		if !e.consistent() {
			return nil, fmt.Errorf("manifest: %w: the columns of shard %q do not fit its size and rows", ErrDamaged, e.Key)
		}
	}
	return v.Manifest, nil
}

func (e *Entry) consistent() bool {
	for _, s := range e.Columns {
		if s.Offset < 0 || s.Size < 0 || s.Offset > e.Size || int64(s.Size) > e.Size-s.Offset {
			return false
		}
	}
	numbers := e.Columns[rowColumn].Size
	return numbers%8 == 0 && numbers/8 == e.Rows && e.Columns[vectorColumn].Size%(4*max(e.Rows, 1)) == 0
}
