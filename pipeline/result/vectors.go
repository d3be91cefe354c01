package result

// VectorChanges compare the two audits' vectors of the same rows. A row's neighbours are its 10 nearest among those rows.
type VectorChanges struct {
	// The rows of the baseline's stored sample whose ids this audit has too.
	PairedRows int `json:"paired_rows"`
	// The share of them whose vector moved by over a tenth of the usual distance between neighbours. Absent if the encoder changed.
	ChangedShare *float64 `json:"changed_share,omitempty"`
	// The mean share of a row's neighbours that it keeps, from 0 to 1.
	NeighbourOverlap float64 `json:"neighbour_overlap"`
	// The lower end of its 95% interval.
	OverlapLow float64 `json:"overlap_low"`
	// Its upper end.
	OverlapHigh float64 `json:"overlap_high"`
	// The share of the labelled rows whose label is the commonest among their neighbours. Absent without classes, as are the next four.
	Accuracy *float64 `json:"accuracy,omitempty"`
	// The same with the baseline's vectors, and this audit's labels.
	BaselineAccuracy *float64 `json:"baseline_accuracy,omitempty"`
	// The lower end of the 95% interval of the first less the second.
	GainLow *float64 `json:"gain_low,omitempty"`
	// Its upper end.
	GainHigh *float64 `json:"gain_high,omitempty"`
	// Up to 20 labels, those with most rows won or lost first.
	Labels []LabelAccuracy `json:"labels,omitempty"`
	// Up to 8 rows that keep fewest neighbours.
	Rows []MovedRow `json:"rows,omitempty"`
}

// ManyChanged is the `changed_share` from which changed vectors are drift.
const ManyChanged = 0.1

// A LabelAccuracy is [VectorChanges] for the rows of one label.
type LabelAccuracy struct {
	// The label.
	Label string `json:"label"`
	// Its paired rows.
	Rows int `json:"rows"`
	// The mean share of their neighbours that they keep.
	NeighbourOverlap float64 `json:"neighbour_overlap"`
	// Their accuracy now.
	Accuracy float64 `json:"accuracy"`
	// That with the baseline's vectors.
	BaselineAccuracy float64 `json:"baseline_accuracy"`
}

// A MovedRow has other neighbours than it had. All numbers are of this audit's input.
type MovedRow struct {
	NamedRow
	// The share of its neighbours that it keeps.
	NeighbourOverlap float64 `json:"neighbour_overlap"`
	// Its 3 nearest now.
	Neighbours []NamedRow `json:"neighbours"`
	// Those by the baseline's vectors.
	BaselineNeighbours []NamedRow `json:"baseline_neighbours"`
}

// A NamedRow is one row of the input.
type NamedRow struct {
	// Its number, from 0.
	Row int64 `json:"row"`
	// Its id.
	ID string `json:"id"`
	// Its label, or "".
	Label string `json:"label"`
}
