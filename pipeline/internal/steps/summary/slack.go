package summary

import (
	"context"
	"math"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
)

// A slack is what a group's check rows say of the shortcuts that it can afford.
//
// Prototypes of tight or low-dimensional data reach a far lower MMD² than those of
// diffuse data, and so are spoilt by far smaller errors. The gap measures this: m
// prototypes seldom get below gap/(5m). Each shortcut may add about 2% to that.
type slack struct {
	gap  float64 // the mean of 1 - k between a check row and its nearest landmark
	blur float64 // and between it and its rounded form, as far as it has neighbours to be confused with
}

const (
	mostBlur = 1.0 / 200 // of the gap
	// A sample of N rows adds up to 1/N to the MMD². It has so many rows for each prototype, over the gap.
	sampleFactor = 150
	// fullPrototypes is how many prototypes need all of the landmarks.
	fullPrototypes = 800
	// usualGap is that of the embeddings of images and texts. Forecasts assume it.
	usualGap = 0.2
)

func measureSlack(ctx context.Context, gamma float64, landmarks, checks gram.Matrix) (s slack, err error) {
	n := checks.Len()
	nearest, dist2 := make([]int32, n), make([]float32, n)
	if err := gram.Nearest(ctx, landmarks, checks, nearest, dist2); err != nil {
		return s, err
	}
	rounded, moved := compact.Round(nil, checks).Vectors(), make([]float32, 1)
	for i, d := range dist2 {
		gram.Distances(checks.Row(i), rounded.Slice(i, i+1), moved)
		s.gap -= math.Expm1(-gamma*float64(d)) / float64(n)
		s.blur -= math.Expm1(-gamma*float64(moved[0])) * math.Exp(-gamma*float64(d)) / float64(n)
	}
	return s, nil
}

// suitsBytes reports whether rounding is harmless.
func (s slack) suitsBytes() bool { return s.blur < mostBlur*s.gap }

// stride returns how many of the group's rows each row of its sample stands for.
func (s slack) stride(rows int64, prototypes int) int64 {
	return max(1, int64(float64(rows)*s.gap/(sampleFactor*float64(max(prototypes, defaultPrototypes)))))
}

// A stratified sample is one seeded row from each stretch of so many positions. Unlike every
// nth row it cannot fall in step with the data, and it is better than random rows on sorted data.
type stratified struct {
	Stride int64 // 0 or 1 for all rows
	Seed   int64
}

// offsets returns those of the sample among so many rows, the first of which has the position.
func (s stratified) offsets(first int64, rows int) (offsets []int) {
	stream := sample.NewStream(s.Seed, "means")
	for from := first - first%s.Stride; from < first+int64(rows); from += s.Stride {
		if at := from + int64(stream.Priority(uint64(from))%uint64(s.Stride)) - first; at >= 0 && at < int64(rows) {
			offsets = append(offsets, int(at))
		}
	}
	return offsets
}

// keptLandmarks returns how many of a group's landmarks meet all of its rows. Fewer prototypes
// have a larger MMD², which hides larger errors. Choosing pays only in a large group.
func keptLandmarks(landmarks int, rows int64, prototypes int) int {
	if kept := landmarks * max(prototypes, defaultPrototypes) / fullPrototypes; rows > exactRows && kept > 0 && kept <= landmarks/2 {
		return kept
	}
	return landmarks
}

// turns returns into how many turns the rounds split the shards. A round asks only
// the shards whose turn it is, and each of those then meets several picks in one reading.
// Under per_label a pick concerns few of the rows anyway.
func (p *Plan) turns(rows int64, shards int) int {
	const mostTurns, leastShards, turnRows, rowsPerPick = 16, 8, 100_000, 400
	if !p.Estimates(rows) || p.PerLabel {
		return 1
	}
	leastRows := int64(max(turnRows, rowsPerPick*p.picked(rows)))
	return max(1, min(int(rows/leastRows), shards/leastShards, mostTurns))
}

// turnsFor returns the turns for so many prototypes and criticisms. Every shard has at least two among the
// prototypes. One does for the criticisms, since those rounds only add to the shortlist.
func turnsFor(turns, prototypes, criticisms int) [2]int {
	if turns == 1 {
		return [2]int{1, 1}
	}
	return [2]int{max(1, min(turns, prototypes/2)), max(1, min(2*turns, criticisms))}
}
