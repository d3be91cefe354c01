package compare

import (
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

// reachQuantile is the share of an audit's rows that lie within its prototypes' reach.
const reachQuantile = 0.9

func matchPrototypes(ctx context.Context, now, before *audit.Audit) (*result.PrototypeChanges, error) {
	fresh, err := unmatched(ctx, now, before)
	if err != nil {
		return nil, err
	}
	gone, err := unmatched(ctx, before, now)
	return &result.PrototypeChanges{Matched: now.Prototypes.Len() - len(fresh), New: fresh, Gone: gone}, err
}

// unmatched returns the prototypes of a that would be outliers in other. The
// yardstick is other's own rows, so it needs no setting, and follows the scale of
// the data and the number of prototypes.
func unmatched(ctx context.Context, a, other *audit.Audit) ([]result.UnmatchedPrototype, error) {
	usual, err := distances(ctx, matrix(&other.Prototypes), matrix(&other.Sample))
	if err != nil {
		return nil, err
	}
	usual = slices.DeleteFunc(usual, func(d float64) bool { return d == 0 }) // the prototypes themselves
	slices.Sort(usual)
	var reach float64
	if len(usual) > 0 {
		reach = usual[int(reachQuantile*float64(len(usual)))]
	}

	nearest, err := distances(ctx, matrix(&other.Prototypes), matrix(&a.Prototypes))
	if err != nil {
		return nil, err
	}
	var far []result.UnmatchedPrototype
	for i, p := range a.Result.Summary.Prototypes {
		if nearest[i] > reach {
			far = append(far, result.UnmatchedPrototype{Row: p.Row, ID: p.ID, Label: p.Label, Share: p.Share, Distance: nearest[i]})
		}
	}
	return far, nil
}

// distances returns how far each row lies from its nearest prototype.
func distances(ctx context.Context, prototypes, rows gram.Matrix) ([]float64, error) {
	dist2 := make([]float32, rows.Len())
	if err := gram.Nearest(ctx, prototypes, rows, make([]int32, rows.Len()), dist2); err != nil {
		return nil, err
	}
	dist := make([]float64, len(dist2))
	for i, d := range dist2 {
		dist[i] = math.Sqrt(float64(d))
	}
	return dist, nil
}
