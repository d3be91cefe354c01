package summary

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/task"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

var fitTask = task.Define("fit", solveFit)

const (
	exactRows = 200_000 // the most that `means: auto` takes exactly
	checkRows = 512
)

// estimates reports whether Nyström estimates the means of a group of so many rows.
func estimates(s spec.Summary, rows, groupRows int64) bool {
	probes := int64(s.Landmarks + checkRows)
	if s.Means == "auto" { // two passes against the probes must cost less than half the group's square
		return rows > exactRows && groupRows > 4*probes
	}
	return s.Means == "nystrom" && groupRows > int64(s.Landmarks)+1
}

// nystrom is the fits of the large groups, and their measured error.
type nystrom struct {
	result.Nystrom
	fits map[int]fitRef
	bias float64 // of the mean of all rows' means
}

// A fit has a group's landmark weights, and estimate minus truth on its check rows.
type fit struct{ Weights, Errors []float64 }

type fitRef struct {
	Group  int
	Probes probeSet // the landmarks, then the check rows
	Fit    task.Ref[fit]
}

func (f fitRef) open(ctx context.Context, env *task.Env) (landmarks gram.Matrix, weights []float64, err error) {
	probes, err := f.Probes.Rows.Cached(ctx, env, f.Probes.Bytes)
	if err != nil {
		return landmarks, nil, err
	}
	solved, err := f.Fit.Cached(ctx, env, 8*int64(probes.Len()))
	return matrix(probes).Slice(0, len(solved.Weights)), solved.Weights, err
}

type fitting struct {
	Gamma     float64
	Probes    probeSet
	Landmarks int
	Means     []float64
}

func (f fitting) String() string { return fmt.Sprint("of group ", f.Probes.Runs[0].Group) }

func (r *run) fitNystrom(ctx context.Context, d *dataset.Dataset, gamma float64, estimated map[int]bool) (*nystrom, error) {
	groups, extents, landmarks := slices.Sorted(maps.Keys(estimated)), extentsOf(d), r.Summary.Landmarks
	r.Begin("landmarks")
	sets := make([]probeSet, len(groups))
	for i, group := range groups {
		positions := extents[group].draw(landmarks+checkRows, r.seed, fmt.Sprint("landmarks ", group))
		var err error
		if sets[i], _, err = r.storeProbes(ctx, d, positions, slices.Repeat([]int{group}, len(positions))); err != nil {
			return nil, err
		}
	}

	r.Begin("nystrom")
	exact, err := r.exactMeans(ctx, d, gamma, sets)
	if err != nil {
		return nil, err
	}
	inputs := make([]fitting, len(groups))
	for i := range inputs {
		inputs[i] = fitting{gamma, sets[i], landmarks, exact[i]}
	}
	fits, err := fitTask.Run(ctx, r.Runner, inputs)
	if err != nil {
		return nil, err
	}

	n, squares := &nystrom{fits: map[int]fitRef{}}, 0.0
	err = task.ReadAll(ctx, r.Scratch, fits, task.SmallOutputs, func(i int, f fit) {
		n.fits[groups[i]] = fitRef{groups[i], sets[i], fits[i]}
		n.Landmarks += landmarks
		n.CheckRows += len(f.Errors)
		n.MaxError = max(n.MaxError, floats.Norm(f.Errors, math.Inf(1)))
		squares += floats.Dot(f.Errors, f.Errors)
		// The check rows stand for all of the group but its landmarks, which fit.
		others := float64(extents[groups[i]].count - int64(landmarks))
		n.bias += floats.Sum(f.Errors) / float64(len(f.Errors)) * others / float64(d.Rows)
	})
	n.RMSError = math.Sqrt(squares / float64(n.CheckRows))
	return n, err
}

func solveFit(ctx context.Context, env *task.Env, in fitting) (f fit, err error) {
	probes, err := in.Probes.Rows.Cached(ctx, env, in.Probes.Bytes)
	if err != nil {
		return f, err
	}
	kernel := gram.Kernel{Gamma: in.Gamma}
	landmarks, checks := matrix(probes).Slice(0, in.Landmarks), matrix(probes).Slice(in.Landmarks, probes.Len())
	if f.Weights, err = kernel.NystromWeights(landmarks, in.Means[:in.Landmarks]); err != nil {
		return f, err
	}
	f.Errors = make([]float64, checks.Len())
	err = kernel.WeightedSums(ctx, landmarks, f.Weights, checks, f.Errors)
	floats.Sub(f.Errors, in.Means[in.Landmarks:])
	return f, err
}

// warnings compares the error with the MMD² that the picks are meant to lower.
func (n *nystrom) warnings(mmd2 float64) []result.Warning {
	const rounding = 1e-6 // of float32 kernel values, which no landmarks could remove
	if n.RMSError <= max(mmd2, rounding) {
		return nil
	}
	return []result.Warning{result.Warningf("nystrom_error",
		"The Nyström means are off by %.2g (root mean square), more than the MMD² of %.2g, so exact means would pick better prototypes. Raise summary.landmarks, or set summary.means: exact.",
		n.RMSError, mmd2)}
}
