// Package audit stores a finished audit, and opens it again for a report or as
// a baseline.
package audit

import (
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

// An Audit is a result with all that a report or a later comparison needs.
// Its vectors are not centred, and have unit length if the rows were normalized.
type Audit struct {
	Result *result.Result

	// Sample has up to 4,096 distinct vectors: those with the smallest hashes,
	// in that order, so any prefix is a uniform sample too.
	Sample shard.Rows
	// Supplement is nil in an audit from before there were any.
	Supplement *Supplement
	// Prototypes and Criticisms are in the result's order.
	Prototypes, Criticisms shard.Rows

	// Table is the per-row table. It is written, but never loaded again.
	Table Table
	// New counts the rows of kinds that the baseline lacks. It is not stored.
	New Census
	// Judged has the findings of the rows that the report may show. It is not stored.
	Judged Judged

	Details
}

// Judged is some rows' lines of the per-row table.
type Judged struct {
	Findings map[int64]*RowFindings // by row number
	Rows     shard.Rows             // those that are not in the sample or the summary
}

// Details is the part of an audit that is stored as details.json.
type Details struct {
	Previews map[int64]Preview `json:"previews,omitempty"` // by row number
	Census   Census            `json:"census,omitzero"`
	// VectorColumns are the names of the dimensions, where only their order in the input matched them.
	VectorColumns []string `json:"vector_columns,omitempty"`
	Evidence
	Comparison
}

// A Preview shows a row to a person, as text or as a thumbnail.
type Preview struct {
	Text      string `json:"text,omitempty"`
	Image     []byte `json:"image,omitempty"`
	MediaType string `json:"media_type,omitempty"`
}
