package result

// A Summary is the outcome of MMD-critic.
type Summary struct {
	// The γ of the kernel.
	Gamma float64 `json:"gamma"`
	// Whether rows with different labels counted as wholly unlike.
	PerLabel bool `json:"per_label"`
	// Whether the prototypes were polished.
	Polished bool `json:"polished,omitempty"`
	// The rows that counted as prototypes already. They are not listed, and each MMD², witness and hold-out error includes them.
	GivenRows int `json:"given_rows,omitempty"`
	// The regularizer of the criticisms.
	Regularizer string `json:"regularizer" enum:"logdet,none,iterative"`
	// Which signs of the witness criticisms were sought on.
	Side string `json:"side" enum:"both,under"`
	// How the kernel means were computed. Under `nystrom`, each MMD² is an estimate.
	Means string `json:"means" enum:"exact,nystrom"`
	// The measured error of the means. Present under `nystrom`.
	Nystrom *Nystrom `json:"nystrom,omitempty"`
	// The squared maximum mean discrepancy between the prototypes and all rows.
	MMD2 float64 `json:"mmd2"`
	// The MMD² with 1 prototype, with 2, and so on.
	MMD2Curve []float64 `json:"mmd2_curve"`
	// The expected MMD² of 1 random row, of 2, and so on.
	RandomMMD2Curve []float64 `json:"random_mmd2_curve"`
	// Whether the kernel meets the condition for the greedy (1 - 1/e) guarantee.
	Submodularity string `json:"submodularity" enum:"holds,fails,unknown"`
	// The typical rows. Each is the one that lowers the MMD² most, after those before it.
	Prototypes []Prototype `json:"prototypes"`
	// The rows that the prototypes represent worst, in order of selection.
	Criticisms []Criticism `json:"criticisms"`
	// The nearest-prototype classifier's errors. Present with a hold-out set.
	Holdout *Holdout `json:"holdout,omitempty"`
}

// Nystrom reports how far the estimated kernel means are from exact ones.
type Nystrom struct {
	// The landmarks that were kept, in all labels together.
	Landmarks int `json:"landmarks"`
	// The further rows on which the error was measured.
	CheckRows int `json:"check_rows"`
	// The root mean square error of their means, against those over `sample_rows`.
	RMSError float64 `json:"rms_error"`
	// The largest error of their means.
	MaxError float64 `json:"max_error"`
	// The rows from which the landmarks and the check rows got their means: all, or a sample.
	SampleRows int64 `json:"sample_rows,omitempty"`
	// Whether the estimates were made on vectors rounded to a byte a coordinate.
	Compact bool `json:"compact,omitempty"`
}

// A Prototype is a typical row.
type Prototype struct {
	// Its number in the input, from 0.
	Row int64 `json:"row"`
	// Its id.
	ID string `json:"id"`
	// Its label, or "".
	Label string `json:"label"`
	// The rows to which it is the nearest prototype.
	Rows int64 `json:"rows"`
	// Those rows as a share of all, from 0 to 1.
	Share float64 `json:"share"`
	// Up to 3 words or phrases that set their texts apart.
	Words []string `json:"words,omitempty"`
	// Up to 3 concepts in which they differ most, as for a slice.
	Concepts []string `json:"concepts,omitempty"`
}

// A Criticism is a row that the prototypes represent badly.
type Criticism struct {
	// Its number in the input, from 0.
	Row int64 `json:"row"`
	// Its id.
	ID string `json:"id"`
	// Its label, or "".
	Label string `json:"label"`
	// Positive where the prototypes under-represent the data, negative where
	// they over-represent it.
	Witness float64 `json:"witness"`
	// The row number of its nearest prototype. Under `per_label` that is one of
	// its own label, if the label has any.
	NearestPrototype int64 `json:"nearest_prototype"`
	// The Euclidean distance to that prototype.
	Distance float64 `json:"distance"`
	// The percentage of all rows that lie closer to their nearest prototype.
	DistancePercentile float64 `json:"distance_percentile"`
}

// Holdout measures the prototypes as a nearest-neighbour classifier.
type Holdout struct {
	// The rows in the hold-out set.
	Rows int64 `json:"rows"`
	// The rows misclassified with 1 prototype, with 2, and so on.
	Errors []int64 `json:"errors"`
}
