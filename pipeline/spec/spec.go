// Package spec holds an audit's settings: what to compute. Where and how to
// compute it are options of package pipeline, and never change the result.
//
// Start from [Default] or [Load]. The comments on the fields below are the
// source of docs/reference/spec.md and of the spec's JSON Schema.
package spec

// A Spec describes one audit.
type Spec struct {
	// A name for the audit. Its report shows it, and its metrics have it as the label `audit`.
	Name string `json:"name,omitempty"`
	// The embeddings to audit.
	Data Data `json:"data"`
	// The folder or `s3://` prefix for the results. It may contain `{date}`,
	// which stands for the UTC date on which the run began, or for `--date`. Required.
	Out string `json:"out" spec:"path"`
	// Date is `--date`: what `{date}` stands for in place of today, as 2006-01-02.
	Date string `json:"-"`
	// The folder or prefix for scratch, which every worker must reach. By
	// default, a hidden folder in the undated part of `out`.
	Work string `json:"work,omitempty" spec:"path"`
	// The seed of every random choice.
	Seed int64 `json:"seed"`
	// Prototypes and criticisms. `false` skips them.
	Summary Summary `json:"summary"`
	// The counts of labels and segments, and for each row whether it is an
	// outlier, a copy, a leak, wrongly labelled or in a slice. `false` skips them.
	Findings Findings `json:"findings"`
	// Concept tests. They run when concepts and classes are given.
	Importance Importance `json:"importance"`
	// The audit to compare with: an earlier `out`, or, when `out` contains
	// `{date}`, `previous` or `last_passed`.
	Baseline string `json:"baseline,omitempty" spec:"path"`
	// The test for drift from the baseline.
	Drift Drift `json:"drift"`
	// Conditions that the audit must meet. A failed gate makes the producer exit 3.
	Gates Gates `json:"gates"`
}

// Data says where the embeddings are and how to read them.
type Data struct {
	// A file, folder, `s3://` prefix or glob. It may contain `{date}`. Required.
	Path string `json:"path" spec:"path"`
	// The column or array with the vectors, or a pattern such as `dim_*`. By
	// default, the one that fits best.
	Vector string `json:"vector,omitempty"`
	// A table in the same row order, for formats without columns. It may contain `{date}`.
	Metadata string `json:"metadata,omitempty" spec:"path"`
	// How a CSV file is written, where that is detected wrongly. If the data is
	// in another format, this describes its metadata.
	CSV CSV `json:"csv,omitzero"`
	// The column of ids. By default `id` if there is one, else the row number.
	ID string `json:"id,omitempty"`
	// The column of labels. By default `label`, if there is one.
	Label string `json:"label,omitempty"`
	// What a label is: one `class`, a `set` of tags, or a `quantity`. `auto` goes by the labels and their neighbours.
	LabelKind string `json:"label_kind" enum:"auto,class,set,quantity"`
	// The labels that mean "none", as an empty one does. By default -1, unless that is plainly a class.
	Unlabelled []string `json:"unlabelled,omitzero"`
	// The column that says which split a row is in, such as train or test. By default `split`, if there is one.
	Split string `json:"split,omitempty"`
	// The column with the model's predicted label or quantity, or its probability of one label. By default `prediction`,
	// if there is one, or else the top class where the classes are named as the labels.
	Prediction string `json:"prediction,omitempty"`
	// A column with a number that is higher where the model does worse. It tells the errors, in place of the predictions.
	Loss string `json:"loss,omitempty"`
	// A column that says where a row came from, such as its locale, customer or
	// camera. Rows are counted by it.
	Segment string `json:"segment,omitempty"`
	// A column whose equal values mark rows that are not independent, such as
	// those of one user or one video. Without it, the tests estimate how far rows depend on each other.
	Group string `json:"group,omitempty"`
	// A column that tells the rows' inputs apart, such as a hash of each text or picture.
	// Rows that differ in it are never copies, even if the encoder gave them one vector.
	Fingerprint string `json:"fingerprint,omitempty"`
	// The column that the report shows for a row: text, an image's bytes or an
	// image's path. By default `preview`, if there is one.
	Preview string `json:"preview,omitempty"`
	// The only folder that preview paths may lead into. By default, the data's. It may contain `{date}`.
	PreviewRoot string `json:"preview_root,omitempty" spec:"path"`
	// Whether to scale rows to unit length for the summary and for drift.
	Normalize bool `json:"normalize"`
	// Whether a bad row ends the run, or is dropped and counted.
	OnBadRow string `json:"on_bad_row" enum:"fail,skip"`
	// The rows in a shard. `auto` makes shards of up to about 8 MiB.
	ShardRows AutoInt `json:"shard_rows"`
	// A name for the encoder. Embeddings are compared only between audits that agree on it.
	// It may end in `@` and 12 hex digits of the model's digest, which a baseline that has none need not match.
	Model string `json:"model,omitempty"`
	// Warnings from the program that made the table, which the audit repeats among its own.
	Warnings []Warning `json:"warnings,omitempty"`
}

// A Warning says what to know of a table before trusting its audit.
type Warning struct {
	// A stable name for programs. Required.
	Code string `json:"code"`
	// What happened and what to do, for people. Required.
	Message string `json:"message"`
}

// CSV overrides what is detected of a delimited file.
type CSV struct {
	// What separates cells: one character, or `comma`, `semicolon`, `tab`, `pipe`,
	// `space`, or `none` for one cell on each line.
	Delimiter string `json:"delimiter,omitempty"`
	// Whether a line above the rows names the columns.
	Header *bool `json:"header,omitempty"`
	// The mark within numbers: `point` or `comma`, or that character.
	Decimal string `json:"decimal,omitempty"`
}

// Summary configures MMD-critic.
type Summary struct {
	// Skip is `summary: false`.
	Skip bool `json:"-"`
	// The number of prototypes. By default 100, or fewer on a small table.
	Prototypes *int `json:"prototypes,omitempty"`
	// The number of criticisms. By default 20, or fewer on a small table.
	Criticisms *int `json:"criticisms,omitempty"`
	// The γ of the kernel exp(-γ‖x-y‖²). `auto` is the baseline's, or else one
	// over the median squared distance.
	Gamma AutoFloat `json:"gamma"`
	// Whether rows with different labels count as wholly unlike.
	PerLabel bool `json:"per_label"`
	// Whether to swap the prototypes for rows that lie nearer to the rows they stand for, at a small cost in MMD².
	Polish bool `json:"polish"`
	// A column that is true for the rows that count as prototypes already, such as those that have been labelled. It may hold true, yes or 1, and false, no, 0 or nothing.
	Given string `json:"given,omitempty"`
	// What keeps the criticisms apart from one another.
	Regularizer string `json:"regularizer" enum:"logdet,none,iterative"`
	// The weight of the `logdet` regularizer.
	LogDetWeight float64 `json:"logdet_weight"`
	// Whether criticisms may come from regions that the prototypes
	// over-represent too, or only from those that they under-represent.
	Side string `json:"side" enum:"both,under"`
	// How to compute the kernel means. `auto` is exact up to 200,000 rows. The search for neighbours is exact where they are.
	Means string `json:"means" enum:"auto,exact,nystrom"`
	// The number of Nyström landmarks, for each large label under `per_label`. A large table with few prototypes keeps only the best of them.
	Landmarks int `json:"landmarks"`
	// Labelled rows on which to measure the nearest-prototype classifier.
	Holdout Holdout `json:"holdout,omitzero"`
}

// Findings configures the checks of each row.
type Findings struct {
	// Skip is `findings: false`.
	Skip bool `json:"-"`
	// The least cosine between near copies. `auto` goes by how far apart the rows around each one are.
	Near AutoFloat `json:"near"`
}

// Holdout names a labelled table. It is read with the column names of [Data].
type Holdout struct {
	// A file, folder, prefix or glob.
	Path string `json:"path" spec:"path"`
	// A table with the labels, for formats without columns.
	Metadata string `json:"metadata,omitempty" spec:"path"`
}

// Importance configures the betting tests.
type Importance struct {
	// The concepts to test.
	Concepts Bank `json:"concepts,omitzero"`
	// Whether the audit chooses up to 32 concepts: among the vectors of `concepts`, or without those among the words
	// of `data.preview`. They are those that name slices and prototypes, and are tested on rows that did not suggest them.
	AutoConcepts bool `json:"auto_concepts"`
	// The classes whose scores are explained.
	Classes Bank `json:"classes,omitzero"`
	// The classes for the global and conditional tests. By default, all.
	Only []string `json:"only,omitempty"`
	// How class vectors become scores: cosines, or the softmax of them.
	Score string `json:"score" enum:"cosine,softmax"`
	// What the softmax multiplies the cosines by: the model's own scale. The default is CLIP's.
	SoftmaxScale float64 `json:"softmax_scale"`
	// The tests to run.
	Tests []string `json:"tests" enum:"global,conditional,local"`
	// Ids that the local test explains, beside the first 30 prototypes and 30 criticisms.
	Explain []string `json:"explain,omitempty"`
	// How many other concepts a local test holds fixed. By default `[8]`, or `[2]` under `kde`,
	// or fewer when there are few concepts.
	SubsetSizes []int `json:"subset_sizes,omitempty"`
	// The level of each test, and the false discovery rate of each family.
	Alpha float64 `json:"alpha"`
	// The most bets in one game on draws. The `residual` sampler also bets on every row.
	MaxSteps int `json:"max_steps"`
	// How many times each test is played. The `residual` conditional and local tests are played once.
	Repeats int `json:"repeats"`
	// The most rows that the tests draw on.
	SampleRows int `json:"sample_rows"`
	// The kernel of the payoffs.
	Kernel string `json:"kernel" enum:"rbf,linear"`
	// The betting strategy.
	Bettor string `json:"bettor" enum:"mixture,ons"`
	// How other concepts are held fixed. The published `kde` misses
	// weak effects, and calls some irrelevant concepts important.
	Sampler string `json:"sampler" enum:"residual,kde"`
	// The effective number of rows that count as near. `auto` is
	// 2,000 for `kde`, and from 2,000 up for `residual`.
	Neff AutoFloat `json:"neff"`
	// The rule that turns wealth into verdicts. Only `ebh` has a guarantee.
	FDR string `json:"fdr" enum:"ebh,greedy"`
}

// A Bank gives concepts or classes, as vectors, as columns of the data, or both.
type Bank struct {
	// A table with one vector for each.
	Path string `json:"path,omitempty" spec:"path"`
	// A text file with the vectors' names, one on each line.
	Names string `json:"names,omitempty" spec:"path"`
	// Columns of the data or its metadata. A class's must be numeric. A concept's
	// may be text, which makes it categorical.
	Columns []string `json:"columns,omitempty"`
}

// Drift configures the comparison of two audits' embeddings.
type Drift struct {
	// The chance of a false alarm.
	Alpha float64 `json:"alpha"`
}

// Gates are conditions on the result.
type Gates struct {
	// Whether detected drift fails the audit.
	FailOnDrift bool `json:"fail_on_drift"`
	// The largest MMD² allowed between this audit and the baseline.
	MaxDriftMMD2 *float64 `json:"max_drift_mmd2,omitempty"`
	// The largest share of rows, from 0 to 1, that may be of a kind that the baseline lacks.
	MaxNewShare *float64 `json:"max_new_share,omitempty"`
	// The largest total variation, from 0 to 1, between the labels' shares and the baseline's.
	MaxLabelShift *float64 `json:"max_label_shift,omitempty"`
	// The least share of its neighbours, from 0 to 1, that a row must keep on average from the baseline. It suits a new encoder.
	MinNeighbourOverlap *float64 `json:"min_neighbour_overlap,omitempty"`
	// The least agreement allowed between this audit's concept rankings and
	// the baseline's, from -1 to 1.
	MinRankAgreement *float64 `json:"min_rank_agreement,omitempty"`
	// The largest share of rows, from 0 to 1, that may repeat an earlier row's vector.
	MaxCopyShare *float64 `json:"max_copy_share,omitempty"`
	// The largest share of any split's rows, from 0 to 1, that may repeat or nearly repeat a row of a larger split.
	MaxLeakShare *float64 `json:"max_leak_share,omitempty"`
	// The error rate, from 0 to 1, that no slice may be shown to exceed, nor the table as a whole.
	MaxSliceError *float64 `json:"max_slice_error,omitempty"`
	// Concepts that must be found important.
	MustMatter []Claim `json:"must_matter,omitempty"`
	// Concepts whose effect must be shown to be small.
	MustNotMatter []Claim `json:"must_not_matter,omitempty"`
	// Whether a fault of health that the baseline lacks fails the audit. By default it does when any other gate is set, and is then listed only if it fails.
	FailOnBroken *bool `json:"fail_on_broken,omitempty"`
}

// A Claim names verdicts of the importance tests.
type Claim struct {
	// The class. Required.
	Class string `json:"class"`
	// The concept. Required.
	Concept string `json:"concept"`
	// The test. Required.
	Test string `json:"test" enum:"global,conditional,local"`
	// For `must_not_matter` only: the largest effect allowed, by default 0.1. The gate passes
	// only if the effect is shown to be within it, whether important or not.
	MaxEffect *float64 `json:"max_effect,omitempty"`
}

// Values of [Spec.Baseline] that name an audit beside a dated [Spec.Out].
const (
	Previous   = "previous"
	LastPassed = "last_passed"
)

// Default returns the default settings. Data.Path and Out remain to be set.
func Default() *Spec {
	return &Spec{
		Data:    Data{LabelKind: "auto", OnBadRow: "fail"},
		Summary: Summary{Regularizer: "logdet", LogDetWeight: 1, Side: "both", Means: "auto", Landmarks: 2048},
		Importance: Importance{
			Score: "cosine", SoftmaxScale: 100, Tests: []string{"global", "conditional", "local"},
			Alpha: 0.05, MaxSteps: 400, Repeats: 10, SampleRows: 20000,
			Kernel: "rbf", Bettor: "mixture", Sampler: "residual", FDR: "ebh",
		},
		Drift: Drift{Alpha: 0.01},
	}
}

// Enabled reports whether the tests run.
func (im Importance) Enabled() bool {
	return (im.Concepts.given() || im.AutoConcepts) && im.Classes.given()
}

func (b Bank) given() bool { return b.Path != "" || len(b.Columns) > 0 }
