package compare

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/result"
)

// falseMismatch is about the chance that a prototype of unchanged data goes unmatched.
const falseMismatch = 1e-3

func matchPrototypes(ctx context.Context, now, before *audit.Audit) (*result.PrototypeChanges, error) {
	fresh, err := unmatched(ctx, now, before)
	if err != nil {
		return nil, err
	}
	gone, err := unmatched(ctx, before, now)
	return &result.PrototypeChanges{Matched: now.Prototypes.Len() - len(fresh), New: fresh, Gone: gone}, err
}

// unmatched returns the prototypes of a to which nothing in other is as near as
// their own closest neighbours are. Comparing prototypes with prototypes alone
// would need a radius, and none suits both dense and sparse regions.
func unmatched(ctx context.Context, a, other *audit.Audit) ([]result.UnmatchedPrototype, error) {
	prototypes, sample := dataset.Vectors(&a.Prototypes), dataset.Vectors(&a.Sample)
	toPrototype, err1 := nearest(ctx, dataset.Vectors(&other.Prototypes), prototypes)
	toRow, err2 := nearest(ctx, dataset.Vectors(&other.Sample), prototypes)
	if err := cmp.Or(err1, err2); err != nil {
		return nil, err
	}
	// If the samples are alike, each next neighbour is one of a's with this chance.
	own := float64(sample.Len()) / float64(sample.Len()+other.Sample.Len())
	neighbours := int(math.Ceil(math.Log(falseMismatch) / math.Log(own)))
	neighbours = min(neighbours, sample.Len()-1)

	var far []result.UnmatchedPrototype
	for i, p := range a.Result.Summary.Prototypes {
		counterpart := min(toPrototype[i], toRow[i])
		if counterpart == 0 {
			continue
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		closer := slices.DeleteFunc(search.Within(prototypes.Row(i), sample, counterpart), func(n search.Neighbour) bool {
			return n.Dist2 == 0 || n.Dist2 == counterpart
		})
		if len(closer) >= neighbours {
			far = append(far, result.UnmatchedPrototype{
				Row: p.Row, ID: p.ID, Label: p.Label, Share: p.Share, Distance: math.Sqrt(float64(toPrototype[i])),
			})
		}
	}
	return far, nil
}

// nearest returns the squared distance from each row to the nearest of the candidates.
func nearest(ctx context.Context, candidates, rows gram.Matrix) ([]float32, error) {
	dist2 := make([]float32, rows.Len())
	return dist2, gram.Nearest(ctx, candidates, rows, make([]int32, rows.Len()), dist2)
}
