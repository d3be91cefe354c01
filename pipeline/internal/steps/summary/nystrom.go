package summary

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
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
		return !s.AllPairs(rows) && groupRows > 4*probes
	}
	return s.Means == "nystrom" && groupRows > int64(s.Landmarks)+1
}

// nystrom is the fits of the large groups, and their measured error.
type nystrom struct {
	result.Nystrom
	fits map[int]fitRef
	// The mean of all rows' means is that of their estimates, plus that over the groups
	// with a sample again, plus this.
	correction float64
}

// A fit has the landmarks that a group keeps, and their weights.
type fit struct {
	Kept    []int
	Weights []float64
	Errors  []float64 // on the check rows: estimate minus truth
}

type fitRef struct {
	Group  int
	Probes probeSet // the landmarks, then the check rows
	Fit    task.Ref[fit]
}

// estimate sets the means of some of the group's rows in a shard.
func (f fitRef) estimate(ctx context.Context, env *task.Env, d *dataset.Dataset, index int, gamma float64, s dataset.Stretch, mu []float64) error {
	solved, err := f.Fit.Cached(ctx, env, 16*int64(f.Probes.Runs[0].Len))
	if err != nil {
		return err
	}
	probes, err := f.Probes.open(ctx, env, gamma, solved.Kept)
	if err != nil {
		return err
	}
	return d.WithView(ctx, env, index, f.Probes.Compact, func(all dataset.View) error {
		rows := all.Slice(s)
		if rows.Compact != nil {
			return compact.WeightedSums(ctx, probes.kernel, probes.rounded, solved.Weights, *rows.Compact, mu)
		}
		return probes.kernel.WeightedSums(ctx, probes.whole, solved.Weights, rows.Vectors, mu)
	})
}

type fitting struct {
	Gamma     float64
	Probes    probeSet
	Landmarks int
	Keep      int // of them
	Means     []float64
}

func (f fitting) String() string { return fmt.Sprint("of group ", f.Probes.Runs[0].Group) }

// drawLandmarks stores each group's landmarks and check rows, and lets the latter choose the shortcuts.
func (r *run) drawLandmarks(ctx context.Context, d *dataset.Dataset, gamma float64, groups []int) ([]probeSet, []slack, error) {
	extents, landmarks := extentsOf(d), r.Landmarks
	sets, slacks := make([]probeSet, len(groups)), make([]slack, len(groups))
	rounded := len(groups) == len(extents) && compact.Pays(d.Dims) // a small label has no check rows to vouch for it
	for i, group := range groups {
		positions := extents[group].draw(landmarks+checkRows, r.seed, fmt.Sprint("landmarks ", group))
		set, rows, err := r.storeProbes(ctx, d, positions, slices.Repeat([]int{group}, len(positions)))
		if err != nil {
			return nil, nil, err
		}
		if slacks[i], err = measureSlack(ctx, gamma, dataset.Vectors(rows).Slice(0, landmarks), dataset.Vectors(rows).Slice(landmarks, rows.Len())); err != nil {
			return nil, nil, err
		}
		set.Sample = stratified{slacks[i].stride(extents[group].count, r.picked(d.Rows)), r.seed}
		sets[i], rounded = set, rounded && slacks[i].suitsBytes()
		r.Log.Debug("measured the check rows", "group", group, "gap", slacks[i].gap, "blur", slacks[i].blur)
	}
	for i := range sets {
		sets[i].Compact = rounded
	}
	return sets, slacks, nil
}

func (r *run) fitNystrom(ctx context.Context, d *dataset.Dataset, gamma float64, estimated map[int]bool) (*nystrom, error) {
	groups, extents, landmarks := slices.Sorted(maps.Keys(estimated)), extentsOf(d), r.Landmarks
	r.Begin("landmarks")
	sets, slacks, err := r.drawLandmarks(ctx, d, gamma, groups)
	if err != nil {
		return nil, err
	}

	r.Begin("nystrom")
	mu, met, err := r.probeMeans(ctx, d, gamma, sets)
	if err != nil {
		return nil, err
	}
	inputs := make([]fitting, len(groups))
	for i := range inputs {
		inputs[i] = fitting{gamma, sets[i], landmarks, keptLandmarks(landmarks, extents[groups[i]].count, r.picked(d.Rows)), mu[i]}
	}
	fits, err := fitTask.Run(ctx, r.Runner, inputs)
	if err != nil {
		return nil, err
	}

	n, squares := &nystrom{Nystrom: result.Nystrom{Compact: sets[0].Compact}, fits: map[int]fitRef{}}, 0.0
	err = task.ReadAll(ctx, r.Scratch, fits, task.SmallOutputs, func(i int, f fit) {
		n.fits[groups[i]] = fitRef{groups[i], sets[i], fits[i]}
		n.Landmarks += len(f.Kept)
		n.CheckRows += len(f.Errors)
		n.MaxError = max(n.MaxError, floats.Norm(f.Errors, math.Inf(1)))
		squares += floats.Dot(f.Errors, f.Errors)
		n.SampleRows += met[i]
		// The check rows stand for all of the group but its landmarks, which fit.
		rows := float64(extents[groups[i]].count)
		n.correction -= floats.Sum(f.Errors) / float64(len(f.Errors)) * (rows - float64(len(f.Kept))) / float64(d.Rows)
		if sets[i].Sample.Stride > 1 {
			// For the rows P and the fit F, ‖P‖² = 2⟨F,P⟩ - ‖F‖² + ‖F-P‖². Of the last
			// term, the check rows miss the sample's own error, which is known on average.
			own, share := floats.Dot(f.Weights, dataset.At(mu[i], f.Kept)), rows/float64(d.Rows)
			n.correction += max(0, share*share*(1-slacks[i].gap)-own)*(1/float64(met[i])-1/rows) - own
		}
	})
	n.RMSError = math.Sqrt(squares / float64(n.CheckRows))
	return n, err
}

func solveFit(ctx context.Context, env *task.Env, in fitting) (f fit, err error) {
	rows, err := in.Probes.Rows.Get(ctx, env.Scratch)
	if err != nil {
		return f, err
	}
	kernel, probes := gram.Kernel{Gamma: in.Gamma}, dataset.Vectors(rows)
	if in.Probes.Compact { // the means are those of the rounded vectors, and the solve would magnify any mismatch
		probes = compact.Round(nil, probes).Vectors()
	}
	landmarks, checks := probes.Slice(0, in.Landmarks), probes.Slice(in.Landmarks, probes.Len())
	f.Kept = slices.Collect(dataset.Stretch{To: in.Landmarks}.All())
	if in.Keep < in.Landmarks {
		f.Kept = kernel.BestLandmarks(landmarks, in.Means[:in.Landmarks], in.Keep)
		landmarks = landmarks.Take(f.Kept)
	}
	if f.Weights, err = kernel.NystromWeights(landmarks, dataset.At(in.Means, f.Kept)); err != nil {
		return f, err
	}
	f.Errors = make([]float64, checks.Len())
	err = kernel.WeightedSums(ctx, landmarks, f.Weights, checks, f.Errors)
	floats.Sub(f.Errors, in.Means[in.Landmarks:])
	return f, err
}

// denserSample has twice the rows of the landmarks' sample. With labels it is all rows.
func (n *nystrom) denserSample() stratified {
	if len(n.fits) > 1 {
		return stratified{}
	}
	s := n.fits[0].Probes.Sample
	return stratified{s.Stride / denser, s.Seed}
}

const denser = 2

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
