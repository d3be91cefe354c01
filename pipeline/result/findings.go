package result

import (
	"iter"
	"slices"
	"strconv"
)

// Findings say what the data consists of, and which rows deserve a look.
type Findings struct {
	// The 2,000 largest labels, largest first. Absent without labels, or with more than 32,768.
	Labels []LabelCount `json:"labels,omitempty"`
	// The number of distinct labels, listed or not, with one more if some rows have none. Absent when `labels` is.
	DistinctLabels int `json:"distinct_labels,omitempty"`
	// What the labels were checked as. Absent if they were not.
	LabelKind string `json:"label_kind,omitempty" enum:"class,set,quantity"`
	// The values of `data.segment`, as for `labels`.
	Segments []SegmentCount `json:"segments,omitempty"`
	// The number of distinct segments, listed or not. Absent when `segments` is.
	DistinctSegments int `json:"distinct_segments,omitempty"`
	// The path from `out` of the per-row table: a folder of Parquet files. Absent
	// for data without vectors, as is all that follows.
	Table string `json:"table,omitempty"`
	// The labels of the rows nearest to each prototype, in the prototypes' order.
	// Absent without labels or a summary.
	Prototypes []LabelMix `json:"prototypes,omitempty"`
	// The share of rows that have a `copy_of`: their vector is an earlier row's, or all but.
	CopyShare float64 `json:"copy_share"`
	// The 10 largest sets of rows whose vectors are equal, or all but equal.
	Piles []Pile `json:"piles,omitempty"`
	// The number of rows that have a copy with another label.
	ConflictRows int64 `json:"conflict_rows,omitempty"`
	// The number of sets of copies that those rows are in.
	ConflictSets int64 `json:"conflict_sets,omitempty"`
	// Up to 10 of those rows, each with the copy whose label fits best.
	Conflicts []Pair `json:"conflicts,omitempty"`
	// The share of rows that have a `near_copy_of`, copies included. Absent if no neighbours were searched for.
	NearCopyShare *float64 `json:"near_copy_share,omitempty"`
	// How many rows have a `similarity` of at least some cosines, highest first.
	Similarities []Similarity `json:"similarities,omitempty"`
	// The splits, largest first. Absent without a column of splits.
	Splits []Split `json:"splits,omitempty"`
	// For each split and each larger one, the rows of the first that repeat, or nearly repeat, a row of the second.
	Leaks []Leak `json:"leaks,omitempty"`
	// The share of the true 10 nearest neighbours of 256 random rows that the search found.
	NeighbourRecall *float64 `json:"neighbour_recall,omitempty"`
	// The number of cells in which each row looked for neighbours. Absent if it met all rows.
	NeighbourProbes int `json:"neighbour_probes,omitempty"`
	// For a small batch: the number of the baseline's stored rows that its outliers and labels were judged against, in place of its own rows.
	BaselineRows int `json:"baseline_rows,omitempty"`
	// The outlier score beyond which a row stands out from the rest.
	OutlierFence float64 `json:"outlier_fence"`
	// The number of rows beyond it.
	OutlierRows int64 `json:"outlier_rows"`
	// The 20 rows with the highest outlier scores, without copies. They need not be beyond the fence.
	Outliers []Outlier `json:"outliers,omitempty"`
	// The number of rows whose label looks wrong: their doubt is above 0.5. Absent if no label could be checked: `health` says why.
	WrongLabelRows *int64 `json:"wrong_label_rows,omitempty"`
	// An estimate of all wrong labels, those that no vector gives away included. Absent for a quantity.
	EstimatedWrongLabels *int64 `json:"estimated_wrong_labels,omitempty"`
	// The 20 largest cases of labels that the vectors cannot tell apart.
	OverlappingLabels []Overlap `json:"overlapping_labels,omitempty"`
	// The 20 rows with the most doubt for which another label is likelier. They need not look wrong.
	LabelSuspects []LabelSuspect `json:"label_suspects,omitempty"`
}

// NamedLabels returns the listed labels and their number, less the entry for rows that have none.
func (f *Findings) NamedLabels() (listed []LabelCount, distinct int) {
	listed = slices.DeleteFunc(slices.Clone(f.Labels), func(c LabelCount) bool { return c.Label == "" })
	return listed, f.DistinctLabels - (len(f.Labels) - len(listed))
}

// MoreAreWrong reports whether the estimate of the wrong labels is clearly above their count.
func (f *Findings) MoreAreWrong() bool {
	return f.EstimatedWrongLabels != nil && *f.EstimatedWrongLabels > *f.WrongLabelRows*5/4+4
}

// An Overlap is labels that the vectors cannot tell apart.
type Overlap struct {
	// The labels. Unless it is `one_way`, they are checked as one, and the largest is first.
	Labels []string `json:"labels"`
	// The number of rows that have them or, if it is `one_way`, about how many have the second amid rows of the first.
	Rows int64 `json:"rows"`
	// Whether the second label has rows of its own elsewhere. Those amid the first's are then likely wrong.
	OneWay bool `json:"one_way,omitempty"`
}

// WrongLabelDoubt is the doubt above which a label looks wrong.
const WrongLabelDoubt = 0.5

// LeastRecall is the `neighbour_recall` below which too many near copies may be missed to rule out leaks.
const LeastRecall = 0.9

// A Pair is a row and one that is like it.
type Pair struct {
	// The row's number in the input, from 0.
	Row int64 `json:"row"`
	// Its id.
	ID string `json:"id"`
	// Its label, or "".
	Label string `json:"label"`
	// The other row's number.
	OtherRow int64 `json:"other_row"`
	// Its id.
	OtherID string `json:"other_id"`
	// Its label, or "".
	OtherLabel string `json:"other_label"`
	// The cosine between the two, which is 1 for copies.
	Similarity float64 `json:"similarity"`
}

// A Similarity is one value that `findings.near` could have.
type Similarity struct {
	// The cosine.
	AtLeast float64 `json:"at_least"`
	// The number of rows whose nearest row is at least so similar.
	Rows int64 `json:"rows"`
	// Two of the least similar of those, each with its nearest row.
	Pairs []Pair `json:"pairs"`
}

// A Split is the rows with one value of `data.split`.
type Split struct {
	// The value.
	Split string `json:"split"`
	// The number of rows.
	Rows int64 `json:"rows"`
	// How many of them are `leaked` from any larger split.
	LeakedRows int64 `json:"leaked_rows"`
	// The share of those whose prediction is not their label. Absent without such rows that have both.
	LeakedErrorRate *float64 `json:"leaked_error_rate,omitempty"`
	// The same for the other rows.
	OtherErrorRate *float64 `json:"other_error_rate,omitempty"`
}

// LeakShare returns the share of the rows that are leaked.
func (s Split) LeakShare() float64 { return float64(s.LeakedRows) / float64(s.Rows) }

// A Leak is the rows of one split that another has too. A row counts towards the split of its nearest such row.
type Leak struct {
	// The split that has the rows.
	Split string `json:"split"`
	// The larger split, which has their copies or near copies.
	From string `json:"from"`
	// The number of rows, which may be 0.
	Rows int64 `json:"rows"`
	// Those rows as a share of their split, from 0 to 1.
	Share float64 `json:"share"`
	// Up to 6 of them at random, each with the row that it repeats.
	Pairs []Pair `json:"pairs,omitempty"`
}

// Pairs yields every pair that the findings list.
func (f *Findings) Pairs() iter.Seq[*Pair] {
	lists := [][]Pair{f.Conflicts}
	for _, leak := range f.Leaks {
		lists = append(lists, leak.Pairs)
	}
	for _, level := range f.Similarities {
		lists = append(lists, level.Pairs)
	}
	return func(yield func(*Pair) bool) {
		for _, list := range lists {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

// A LabelMix says what the rows nearest to one prototype are labelled.
type LabelMix struct {
	// The prototype's row number.
	Row int64 `json:"row"`
	// Their 5 commonest labels, commonest first. A share is of that prototype's rows.
	Labels []LabelCount `json:"labels,omitempty"`
}

// A Pile is rows whose vectors are equal, or all but equal.
type Pile struct {
	// The number of the first, from 0.
	Row int64 `json:"row"`
	// Its id.
	ID string `json:"id"`
	// Its label, or "".
	Label string `json:"label"`
	// The number of rows, with the first.
	Rows int64 `json:"rows"`
	// Those rows as a share, from 0 to 1.
	Share float64 `json:"share"`
}

// An Outlier is a row that lies far from its neighbours.
type Outlier struct {
	// Its number in the input, from 0.
	Row int64 `json:"row"`
	// Its id.
	ID string `json:"id"`
	// Its label, or "".
	Label string `json:"label"`
	// The mean distance to its neighbours, or twice that if it has nothing to do with them.
	OutlierScore float64 `json:"outlier_score"`
}

// A LabelSuspect is a row whose vector suggests another label.
type LabelSuspect struct {
	// Its number in the input, from 0.
	Row int64 `json:"row"`
	// Its id.
	ID string `json:"id"`
	// Its label.
	Label string `json:"label"`
	// The likeliest label for its vector.
	SuggestedLabel string `json:"suggested_label"`
	// The estimated chance that its label is wrong, from 0 to 1.
	LabelDoubt float64 `json:"label_doubt"`
}

// A LabelCount is the rows that have one label.
type LabelCount struct {
	// The label, or "" for the rows that have none.
	Label string `json:"label"`
	// The number of rows.
	Rows int64 `json:"rows"`
	// Those rows as a share of all, from 0 to 1.
	Share float64 `json:"share"`
}

// A SegmentCount is the rows of one segment.
type SegmentCount struct {
	// The value of `data.segment`, or "" for the rows that have none.
	Segment string `json:"segment"`
	// The number of rows.
	Rows int64 `json:"rows"`
	// Those rows as a share of all, from 0 to 1.
	Share float64 `json:"share"`
}

// Shortest returns a float32's value with no more digits than it needs.
func Shortest(x float64) float64 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', -1, 32), 64)
	return short
}
