package spec

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strings"
)

// Limits, set above real use.
const (
	maxPrototypes = 100_000
	maxPolished   = 5_000
	maxCriticisms = 2_000 // their Cholesky factor is held whole
	maxLandmarks  = 16_384
	maxShardRows  = 1 << 20
	maxSteps      = 100_000
	maxRepeats    = 1_000
	maxSampleRows = 10_000_000
)

// Validate returns an [*Error] for the first setting that is missing, out of
// range or at odds with another. It reads no files.
func (s *Spec) Validate() error {
	root := reflect.ValueOf(s).Elem()
	return cmp.Or(
		require(s.Data.Path != "", "data.path", "is required; give it in the spec or with --data"),
		require(s.Out != "", "out", "is required; give it in the spec or with --out"),
		require(s.Importance.Sampler != "adjusted", "importance.sampler",
			"adjusted was removed, since it gave false verdicts; use residual, which is the default, or kde for the published method"),
		setting{value: root, preset: root}.validate(),
		between("data.shard_rows", int(s.Data.ShardRows), 0, maxShardRows),
		require(!slices.ContainsFunc(s.Data.Warnings, func(w Warning) bool { return w.Code == "" || w.Message == "" }),
			"data.warnings", "each needs a code and a message"),
		require(s.Data.Unlabelled == nil || !s.Findings.Skip, "data.unlabelled", "needs findings: true"),
		s.Summary.validate(),
		between("findings.near", float64(s.Findings.Near), 0, 1),
		s.Importance.validate(),
		require(s.Data.Group == "" || s.Importance.Sampler == "residual", "data.group", "needs importance.sampler: residual"),
		require(!s.Summary.Skip || !s.Findings.Skip || s.Importance.Enabled() || s.Baseline != "" || strings.Contains(s.Out, "{date}"),
			"summary", "is false, as is findings, and there are no concepts, classes or baseline: nothing is left to do"),
		require(!beside(s.Baseline) || strings.Contains(s.Out, "{date}"), "baseline", "%s needs {date} in out", s.Baseline),
		level("drift.alpha", s.Drift.Alpha),
		s.validateGates(),
	)
}

// validate checks what the struct tags state.
func (s setting) validate() error {
	inner := s.children()
	if s.value.Kind() == reflect.Slice {
		for i := range s.value.Len() {
			inner = append(inner, s.item(i))
		}
	}
	for _, child := range inner {
		if err := child.validate(); err != nil {
			return err
		}
	}
	text, ok := s.value.Interface().(string)
	if !ok {
		return nil
	}
	if enum := s.tag.Get("enum"); enum != "" && !slices.Contains(strings.Split(enum, ","), text) {
		return errorf(s.key, "%q is not one of %s", text, strings.ReplaceAll(enum, ",", ", "))
	}
	// The location is not repeated, since it may hold a password.
	if scheme, rest, ok := strings.Cut(text, "://"); ok && s.tag.Get("spec") == "path" {
		bucket, _, _ := strings.Cut(rest, "/")
		return cmp.Or(
			require(scheme == "s3", s.key, "must be a local path or begin with s3://"),
			require(!strings.ContainsAny(bucket, ":@"), s.key, "must be s3://bucket/key; credentials and endpoints go in the AWS_* variables"),
		)
	}
	return nil
}

func (s Summary) validate() error {
	return cmp.Or(
		between("summary.prototypes", *cmp.Or(s.Prototypes, new(1)), 1, maxPrototypes),
		require(!s.Polish || *cmp.Or(s.Prototypes, new(1)) <= maxPolished, "summary.polish", "takes at most %d prototypes", maxPolished),
		require(s.Given == "" || !s.PerLabel, "summary.given", "cannot go with per_label"),
		between("summary.criticisms", *cmp.Or(s.Criticisms, new(0)), 0, maxCriticisms),
		between("summary.gamma", float64(s.Gamma), 0, 1e36),
		between("summary.logdet_weight", s.LogDetWeight, 0, 1e6),
		between("summary.landmarks", s.Landmarks, 1, maxLandmarks),
		require(s.Holdout.Path != "" || s.Holdout.Metadata == "", "summary.holdout.path", "is required with metadata"),
	)
}

func (im Importance) validate() error {
	return cmp.Or(
		im.Concepts.validate("importance.concepts"),
		im.Classes.validate("importance.classes"),
		require(im.Concepts.given() || im.AutoConcepts || !im.Classes.given(), "importance.concepts", "is required with importance.classes"),
		require(im.Classes.given() || !im.Concepts.given() && !im.AutoConcepts, "importance.classes", "is required with importance.concepts"),
		require(len(im.Tests) > 0, "importance.tests", "is empty; name at least one test"),
		distinct("importance.tests", im.Tests),
		distinct("importance.only", im.Only),
		distinct("importance.explain", im.Explain),
		distinct("importance.subset_sizes", im.SubsetSizes),
		require(!slices.ContainsFunc(im.SubsetSizes, func(n int) bool { return n < 0 }), "importance.subset_sizes", "must not be negative"),
		between("importance.softmax_scale", im.SoftmaxScale, 1e-3, 1e4),
		level("importance.alpha", im.Alpha),
		between("importance.max_steps", im.MaxSteps, 1, maxSteps),
		between("importance.repeats", im.Repeats, 1, maxRepeats),
		between("importance.sample_rows", im.SampleRows, 1, maxSampleRows),
		require(im.Neff == 0 || im.Neff >= 1, "importance.neff", "must be auto, or 1 or more"),
	)
}

func (b Bank) validate(key string) error {
	return cmp.Or(
		require(b.Names == "" || b.Path != "", key+".names", "goes with path; columns name themselves"),
		distinct(key+".columns", b.Columns),
	)
}

func (s *Spec) validateGates() error {
	g := s.Gates
	const needsBaseline = "needs a baseline to compare with"
	return cmp.Or(
		require(!g.FailOnDrift || s.Baseline != "", "gates.fail_on_drift", needsBaseline),
		require(g.MaxDriftMMD2 == nil || s.Baseline != "", "gates.max_drift_mmd2", needsBaseline),
		require(g.MaxNewShare == nil || s.Baseline != "", "gates.max_new_share", needsBaseline),
		require(g.MaxLabelShift == nil || s.Baseline != "", "gates.max_label_shift", needsBaseline),
		require(g.MaxLabelShift == nil || !s.Findings.Skip, "gates.max_label_shift", "needs findings: true"),
		between("gates.max_new_share", *cmp.Or(g.MaxNewShare, new(0.0)), 0, 1),
		between("gates.max_label_shift", *cmp.Or(g.MaxLabelShift, new(0.0)), 0, 1),
		require(g.MinNeighbourOverlap == nil || s.Baseline != "", "gates.min_neighbour_overlap", needsBaseline),
		between("gates.min_neighbour_overlap", *cmp.Or(g.MinNeighbourOverlap, new(0.0)), 0, 1),
		require(g.MinRankAgreement == nil || s.Baseline != "", "gates.min_rank_agreement", needsBaseline),
		require(g.MinRankAgreement == nil || s.Importance.Enabled(), "gates.min_rank_agreement", "needs concepts and classes"),
		require(g.MaxCopyShare == nil || !s.Findings.Skip, "gates.max_copy_share", "needs findings: true"),
		require(g.MaxLeakShare == nil || !s.Findings.Skip, "gates.max_leak_share", "needs findings: true"),
		require(g.MaxSliceError == nil || !s.Findings.Skip, "gates.max_slice_error", "needs findings: true"),
		require(s.Data.Loss == "" || !s.Findings.Skip, "data.loss", "needs findings: true"),
		between("gates.max_slice_error", *cmp.Or(g.MaxSliceError, new(0.0)), 0, 1),
		between("gates.max_leak_share", *cmp.Or(g.MaxLeakShare, new(0.0)), 0, 1),
		between("gates.max_copy_share", *cmp.Or(g.MaxCopyShare, new(0.0)), 0, 1),
		between("gates.max_drift_mmd2", *cmp.Or(g.MaxDriftMMD2, new(0.0)), 0, math.MaxFloat64),
		between("gates.min_rank_agreement", *cmp.Or(g.MinRankAgreement, new(0.0)), -1, 1),
		require(!slices.ContainsFunc(g.MustMatter, func(c Claim) bool { return c.MaxEffect != nil }), "gates.must_matter", "takes no max_effect; that is for must_not_matter"),
		require(g.MustNotMatter == nil || s.Importance.Sampler == "residual", "gates.must_not_matter", "needs importance.sampler: residual; only that gives intervals"),
		s.Importance.validateClaims("gates.must_matter", g.MustMatter),
		s.Importance.validateClaims("gates.must_not_matter", g.MustNotMatter),
	)
}

func (im Importance) validateClaims(key string, claims []Claim) error {
	for _, c := range claims {
		if err := cmp.Or(
			require(im.Enabled(), key, "needs concepts and classes"),
			require(c.Class != "" && c.Concept != "", key, "each entry needs a class, a concept and a test"),
			require(slices.Contains(im.Tests, c.Test), key, "names the %s test, which importance.tests leaves out", c.Test),
			c.validateBound(key),
		); err != nil {
			return err
		}
	}
	return nil
}

func (c Claim) validateBound(key string) error {
	if c.MaxEffect == nil {
		return nil
	}
	bound := *c.MaxEffect
	return cmp.Or(
		require(bound > 0 && bound <= math.MaxFloat64, key, "has a max_effect of %v; it must be above 0", bound),
		require(bound < 1 || c.Test == "local", key, "has a max_effect of %v, which any effect meets; it is a correlation, so give one below 1, such as 0.1", bound),
	)
}

func require(ok bool, key, format string, args ...any) error {
	if ok {
		return nil
	}
	return errorf(key, format, args...)
}

func between[T int | float64](key string, v, lo, hi T) error {
	return cmp.Or(
		require(v >= lo, key, "must be at least %v, not %v", lo, v),
		require(v <= hi, key, "must be at most %v, not %v", hi, v),
	)
}

func level(key string, alpha float64) error {
	return require(alpha >= 1e-12 && alpha < 1, key, "must be at least 1e-12 and below 1, not %v", alpha)
}

func distinct[T comparable](key string, list []T) error {
	seen := make(map[T]bool, len(list))
	for _, v := range list {
		if seen[v] {
			return errorf(key, "lists %#v twice", v)
		}
		seen[v] = true
	}
	return nil
}
