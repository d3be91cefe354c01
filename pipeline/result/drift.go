package result

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Drift is the outcome of the test between this audit's embeddings and the
// baseline's. Each side is a sample of up to about 16,000 distinct vectors.
type Drift struct {
	// Whether the e-value reached 1/α, or a tenth of the rows that both audits have changed their vectors.
	Detected bool `json:"detected"`
	// The date of the anchor, if the drift shows against that and not against the baseline. All that is compared is then compared with the anchor.
	Since string `json:"since,omitempty"`
	// The mean of the bettors' wealths.
	EValue float64 `json:"e_value"`
	// The bettors, and which of them fired.
	Bettors []Bettor `json:"bettors,omitempty"`
	// The rows of a kind that the baseline lacks: those with `is_new` in the per-row
	// table. None counts as new unless drift was detected.
	NewRows *int64 `json:"new_rows,omitempty"`
	// Those rows as a share of all, from 0 to 1.
	NewShare *float64 `json:"new_share,omitempty"`
	// Up to 3 words or phrases that set their texts apart.
	Words []string `json:"words,omitempty"`
	// Up to 3 concepts in which they differ most, as for a slice.
	Concepts []string `json:"concepts,omitempty"`
	// The piles of copies that have grown, largest first.
	Piles []GrownPile `json:"piles,omitempty"`
	// Rows that come from a few sources, or are all alike, and are too many for the baseline's habits. They count as no drift. Absent without any.
	Bursts *Bursts `json:"bursts,omitempty"`
	// The unbiased MMD² between up to 4,096 distinct vectors of each audit, with the `piles` at their shares, or 0 where that is negative.
	MMD2 float64 `json:"mmd2"`
	// The chance of a false alarm, against the baseline and the anchor together.
	Alpha float64 `json:"alpha"`
	// The γ of the kernel, which is the baseline's.
	Gamma float64 `json:"gamma"`
	// The bets that `overall` played: none when the samples are equal or either has under 2 rows.
	Bets int `json:"bets"`
	// The distinct vectors of this audit that took part.
	SampleRows int `json:"sample_rows"`
	// Those of the baseline.
	BaselineSampleRows int `json:"baseline_sample_rows"`
	// This audit's rows of kinds that are new or have grown, or else that moved
	// most, largest witness first. Absent unless drift was detected.
	Came []DriftRow `json:"came,omitempty"`
	// The baseline's rows of kinds that have clearly fallen, both in number and as a share, likewise.
	Went []DriftRow `json:"went,omitempty"`
}

// Fired returns the names of the bettors that fired.
func (d *Drift) Fired() (names []string) {
	for _, b := range d.Bettors {
		if b.Fired {
			names = append(names, b.Name)
		}
	}
	return names
}

// A DriftRow is a row of a kind that is more common in its own audit than in the other.
type DriftRow struct {
	// Its number in its own audit's input, from 0.
	Row int64 `json:"row"`
	// Its id.
	ID string `json:"id"`
	// Its label, or "".
	Label string `json:"label"`
	// Its mean kernel value with the rest of its own sample, minus that with the other sample.
	Witness float64 `json:"witness"`
}

// A Bettor is one way of telling two audits apart.
type Bettor struct {
	// What it looks for: kinds of row that the baseline lacks, a change of balance
	// between kinds, a pile of copies that has grown, or a shift of all rows.
	Name string `json:"name" enum:"new_kinds,balance,pile,overall"`
	// Its final wealth, from a start of 1, and at most 1e100.
	EValue float64 `json:"e_value"`
	// Whether drift was detected through it: by its wealth alone, or else because it has the most.
	Fired bool `json:"fired"`
}

// A GrownPile is many rows that are equal or all but equal, where the baseline had few or none.
type GrownPile struct {
	// The number of one of them, from 0.
	Row int64 `json:"row"`
	// Its id.
	ID string `json:"id"`
	// Its label, or "".
	Label string `json:"label"`
	// Their share of the rows. In a table of over 4,096 rows it may be an estimate.
	Share float64 `json:"share"`
	// Their share of the baseline's rows, likewise.
	BaselineShare float64 `json:"baseline_share"`
}

// Bursts are groups, or clumps of similar rows, that are much larger than the baseline's.
type Bursts struct {
	// How many there are.
	Count int `json:"count"`
	// Their rows. In a table of over 4,096 rows it is an estimate.
	Rows int64 `json:"rows"`
	// Whether they are values of `data.group`.
	Groups bool `json:"groups,omitempty"`
	// A row of each of the 12 largest.
	Largest []Pile `json:"largest"`
}

// Sentence says what they are.
func (b *Bursts) Sentence() string {
	if b.Groups {
		return fmt.Sprintf("%s rows came in a burst from %s.", humanize.Comma(b.Rows), english.Plural(b.Count, "group", ""))
	}
	return fmt.Sprintf("%s rows came in %s of similar rows.", humanize.Comma(b.Rows), english.Plural(b.Count, "burst", ""))
}
