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
	// Sketches is nil in some audits of format 1.
	Sketches *DriftSketches
	// Prototypes and Criticisms are in the result's order.
	Prototypes, Criticisms shard.Rows
	Basis
	Display
	// Table is the per-row table, on its way to being stored. [Load] leaves it empty.
	Table Table

	stored stored
}

// Basis is what a later audit needs of this one, beside the result and the vectors.
type Basis struct {
	Previews map[int64]Preview `json:"previews,omitempty"` // of the rows that the result lists, by number
	Census   Census            `json:"census,omitzero"`
	// VectorColumns are the names of the dimensions, where only their order in the input matched them.
	VectorColumns []string `json:"vector_columns,omitempty"`
	// BaselineColours is what [Audit.Colours] gave for the baseline.
	BaselineColours map[string]int `json:"baseline_colours,omitempty"`
}

// Display is what only the report needs.
type Display struct {
	Evidence
	Comparison
}

// DriftSketches are what the drift test keeps beside the sample.
type DriftSketches struct {
	// Sketches are those of further distinct vectors, as package drift makes them.
	Sketches []byte `json:"-"`
	// Piles has a row for each of the vectors that repeat most, and Copies has about how many rows have it.
	Piles  shard.Rows `json:"-"`
	Copies []int64    `json:"copies,omitempty"`
	// Under data.group, Groups has a hash for each row of the sample and then of the sketches, or 0 if it
	// has no group. PileGroups has about how many groups have each pile's vector.
	Groups     []uint32 `json:"groups,omitempty"`
	PileGroups []int64  `json:"pile_groups,omitempty"`
}

// A Census has the rows of every label and segment, of which the result lists
// only the largest. A column that the input lacks, or that was not counted, is nil.
type Census struct {
	Labels   map[string]int64 `json:"labels,omitempty"`
	Segments map[string]int64 `json:"segments,omitempty"`
}

// Comparison is what the report shows of the baseline, which may be gone by then.
type Comparison struct {
	// DriftWealth is the wealth after each bet of the drift test. Only some audits of format 1 have it.
	DriftWealth []float64 `json:"drift_wealth,omitempty"`
	// BaselinePreviews are by row number in the baseline's input. They cover the
	// rows that went, the prototypes that are gone and StandIns, as far as they could be had.
	BaselinePreviews map[int64]Preview `json:"baseline_previews,omitempty"`
	// StandIns show what went when the baseline's input is no longer there to
	// give previews: its prototypes with the largest witness.
	StandIns []result.DriftRow `json:"stand_ins,omitempty"`
}

// A Preview shows a row to a person, as text or as a thumbnail.
type Preview struct {
	Text      string `json:"text,omitempty"`
	Image     []byte `json:"image,omitempty"`
	MediaType string `json:"media_type,omitempty"`
}
