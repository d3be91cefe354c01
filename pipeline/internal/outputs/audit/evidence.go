package audit

// Evidence is what the report shows beyond the result.
// Its size is bounded, so in a very large audit some verdicts have none.
type Evidence struct {
	Wealth    []Wealth    `json:"wealth,omitempty"`
	Contrasts []Contrast  `json:"contrasts,omitempty"`
	Explained []Explained `json:"explained,omitempty"`
	// Shown is nil without vectors, and in some audits of format 1.
	Shown *Shown `json:"shown,omitempty"`
}

// Wealth holds the first few games behind a global or conditional verdict.
type Wealth struct {
	Importance int     `json:"importance"` // the verdict's index in the result
	Curves     []Curve `json:"curves"`
}

// A Curve is one game's wealth, thinned. It starts at bet 0, ends at the last
// bet, and includes the bet that rejected.
type Curve struct {
	Bets  []int     `json:"bets"`
	Log10 []float32 `json:"log10"`
}

// A Contrast holds histograms of the score behind a local verdict, drawn with
// and without the concept held fixed. Equal bins span Low to High, in the score's own units.
type Contrast struct {
	Importance int     `json:"importance"` // the verdict's index in the result
	Low        float64 `json:"low"`
	High       float64 `json:"high"`
	With       []int   `json:"with"`
	Without    []int   `json:"without"`
}

// Explained is a row that the local test explains.
type Explained struct {
	Row   int64   `json:"row"`
	Label string  `json:"label,omitempty"`
	Score float64 `json:"score"` // for its predicted class
}
