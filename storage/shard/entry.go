package shard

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
