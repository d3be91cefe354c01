package result

// Tests records the settings that are needed to read the verdicts.
type Tests struct {
	// The level of each test, and the false discovery rate of each family.
	Alpha float64 `json:"alpha"`
	// The limit on the bets in one game on draws.
	MaxSteps int `json:"max_steps"`
	// How many times each test was played.
	Repeats int `json:"repeats"`
	// The rows that the tests drew on.
	SampleRows int `json:"sample_rows"`
	// Those that are not copies of another. Under `residual` only.
	DistinctRows int `json:"distinct_rows,omitempty"`
	// The independent groups that the distinct rows form. Under `residual` only.
	Groups int `json:"groups,omitempty"`
	// How many independent rows the table is worth, in the median verdict of the conditional test if that ran. It is less than `groups`
	// where rows seem to share sources, such as users. Under `residual` only.
	EffectiveRows int `json:"effective_rows,omitempty"`
	// How other concepts were held fixed. Only audits of earlier releases have `adjusted`.
	Sampler string `json:"sampler" enum:"residual,adjusted,kde"`
	// The rule that turned wealth into verdicts.
	FDR string `json:"fdr" enum:"ebh,greedy"`
}

// A Score describes one class's scores.
type Score struct {
	// The class.
	Class string `json:"class"`
	// Its mean score over the rows that the tests drew on.
	Mean float64 `json:"mean"`
}

// Importance is the verdict on one concept, or on a set of close ones. Those of one test, class, row and
// subset size form a family, and stand together in order of rank.
type Importance struct {
	// The test.
	Test string `json:"test" enum:"global,conditional,local"`
	// The class whose score was explained.
	Class string `json:"class"`
	// The explained row's number. Local tests only.
	Row *int64 `json:"row,omitempty"`
	// The explained row's id. Local tests only.
	ID string `json:"id,omitempty"`
	// How many other concepts were held fixed. Local tests only.
	SubsetSize *int `json:"subset_size,omitempty"`
	// The concept, or a set's members joined by " + ".
	Concept string `json:"concept"`
	// Its place in the family, from 1.
	Rank int `json:"rank"`
	// The verdict. `not_shown` is lack of evidence, not evidence of no effect.
	Status string `json:"status" enum:"important,not_shown,untestable"`
	// The final wealth, averaged over the repeats.
	EValue float64 `json:"e_value"`
	// The share of repeats whose wealth reached 1/α.
	RejectionRate float64 `json:"rejection_rate"`
	// The mean number of bets until then, or the limit where it never did.
	MeanStop float64 `json:"mean_stop"`
	// The signed size of the effect.
	Effect float64 `json:"effect"`
	// The lower end of the effect's interval, of confidence 1 - α. Under `residual` only.
	EffectLow *float64 `json:"effect_low,omitempty"`
	// Its upper end, likewise.
	EffectHigh *float64 `json:"effect_high,omitempty"`
	// The size that a curve or an interaction is shown to reach, on the effect's
	// scale, or 0. Global and conditional tests under `residual` only.
	OtherEffect *float64 `json:"other_effect,omitempty"`
	// The level of a categorical concept that the effect describes: the one with
	// the largest, or in a local test the row's own.
	Level string `json:"level,omitempty"`
	// The percentage of rows with less of the concept than the explained row. Local
	// tests of concepts that are not categorical only.
	AmountPercentile *float64 `json:"amount_percentile,omitempty"`
	// For a set of close concepts that were tested as one: its members. The effect is that of the first,
	// when the others are not held fixed. Conditional tests under `residual` only.
	Members []string `json:"members,omitempty"`
	// How many independent rows the table is worth for this verdict. Under `residual` only.
	EffectiveRows *int `json:"effective_rows,omitempty"`
}

// A Breakdown looks at each part of a concept that `must_not_matter` names: a level, or a range of an amount.
type Breakdown struct {
	// The test.
	Test string `json:"test" enum:"global,conditional"`
	// The class.
	Class string `json:"class"`
	// The concept.
	Concept string `json:"concept"`
	// The size that the effect in some part is shown to reach, or 0. It is the correlation that
	// the same shift would give, if the part had half of the rows.
	LeastEffect float64 `json:"least_effect"`
	// The part where that is.
	Part string `json:"part,omitempty"`
	// How its rows differ: in their mean score, in that at one end of the predicted scores, or in spread.
	Reading string `json:"reading,omitempty" enum:"mean,high_scores,low_scores,spread"`
	// Whether that is higher than in the other rows.
	Higher bool `json:"higher,omitempty"`
	// For a category or a flag: the level whose scores may lie farthest from the others'.
	DoubtfulLevel string `json:"doubtful_level,omitempty"`
	// How far they may, in standard deviations of the score, up to 10.
	MostShift float64 `json:"most_shift,omitempty"`
	// The share of rows in which some other concept gives this one away.
	GivenAwayShare float64 `json:"given_away_share,omitempty"`
	// The concept that does so in most rows.
	StandIn string `json:"stand_in,omitempty"`
}

// A Placebo counts false rejections.
type Placebo struct {
	// The test.
	Test string `json:"test" enum:"global,conditional,local"`
	// How the concept was made irrelevant.
	Kind string `json:"kind" enum:"shuffled,bystander,proxy"`
	// The tests played.
	Tests int `json:"tests"`
	// Those that rejected.
	Rejections int `json:"rejections"`
}
