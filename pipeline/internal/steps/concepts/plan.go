package concepts

import (
	"cmp"
	"context"
	"slices"

	"github.com/agnivade/levenshtein"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/importance"
	"github.com/embaudit/embaudit/pipeline/internal/steps/conceptvectors"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/table"
)

// Limits, set above real use.
const (
	maxConcepts      = 4096
	maxCandidates    = 16_384 // under importance.auto_concepts
	maxJointConcepts = 256    // in one regression or density estimate, whose cost is cubic in them
	maxClasses       = 32_768
	maxVerdicts      = 500_000
)

// explainedByDefault prototypes, and as many criticisms, get local tests. The report shows that many at first.
const explainedByDefault = 30

// The other concepts that a local test holds fixed by default.
const residualSubset, kdeSubset = 8, 2

// manyClasses is the number from which it pays to learn each concept once for all.
const manyClasses = 4

// A Plan is a set of concept tests whose settings agree with their
// banks and with the input's header.
type Plan struct {
	spec.Importance
	settings          importance.Settings
	concepts, classes *conceptvectors.Bank
	audited           []int // the classes of the global and conditional tests
	table             *table.Table
	gatedNames        []string // the concepts that any gate names
	summarized        bool
	grouping          *grouping    // nil under kde
	claims            []spec.Claim // of must_not_matter
	named             []int64      // the rows with the ids to explain, after Prepare
}

// NewPlan reads the banks, and finds what faults it can before any long stage.
func NewPlan(ctx context.Context, s *spec.Spec, data *ingest.Plan) (*Plan, error) {
	im, columns := s.Importance, data.Columns()
	p := &Plan{Importance: im, table: data.Table, summarized: !s.Summary.Skip, settings: importance.Settings{
		Alpha: im.Alpha, MaxSteps: im.MaxSteps, Repeats: im.Repeats, Neff: float64(im.Neff), Seed: uint64(s.Seed),
		Bettor: betting.Bettor(im.Bettor), Kernel: betting.Kernel(im.Kernel), FDR: betting.FDR(im.FDR), Sampler: importance.Sampler(im.Sampler),
	}}
	p.claims = s.Gates.MustNotMatter
	for _, c := range slices.Concat(s.Gates.MustMatter, s.Gates.MustNotMatter) {
		p.gatedNames = append(p.gatedNames, c.Concept)
	}
	limit := maxConcepts
	if im.AutoConcepts {
		limit = maxCandidates
	}
	subsetSize := kdeSubset
	if p.residual() {
		p.grouping, subsetSize = &grouping{data.Group, data.Table.Schema().Label != ""}, residualSubset
	}
	var err error
	if p.concepts, err = conceptvectors.Open(ctx, "importance.concepts", im.Concepts, data.Table, columns, limit); err != nil {
		return nil, err
	}
	if p.classes, err = conceptvectors.Open(ctx, "importance.classes", im.Classes, data.Table, columns, maxClasses); err != nil {
		return nil, err
	}
	if len(p.SubsetSizes) == 0 {
		p.SubsetSizes = []int{min(subsetSize, p.conceptCount()-1)}
	}
	if p.runs(importance.Global) || p.runs(importance.Conditional) {
		p.settings.ManyScores = len(p.classes.Names) >= manyClasses // whatever `only` names, so that a verdict does not depend on it
		p.audited = slices.DeleteFunc(p.classes.All(), func(k int) bool {
			return len(im.Only) > 0 && !slices.Contains(im.Only, p.classes.Names[k])
		})
	}
	return p, cmp.Or(p.checkNames(s.Gates), p.checkSettings())
}

// Named returns the rows that importance.explain names, after Prepare. A nil plan has none.
func (p *Plan) Named() []int64 {
	if p == nil {
		return nil
	}
	return p.named
}

// ClassBank returns those whose scores are explained. A nil plan has none.
func (p *Plan) ClassBank() *conceptvectors.Bank {
	if p == nil {
		return nil
	}
	return p.classes
}

func (p *Plan) runs(test importance.Test) bool {
	return slices.Contains(p.Tests, string(test))
}

func (p *Plan) residual() bool { return p.settings.Sampler == importance.Residual }

// softmax returns its scale, or 0 if the scores are cosines.
func (p *Plan) softmax() float64 {
	if p.Score != "softmax" {
		return 0
	}
	return p.SoftmaxScale
}

func (p *Plan) checkNames(gates spec.Gates) (err error) {
	for _, class := range p.Only {
		err = cmp.Or(err, known("importance.only", "class", class, p.classes.Names))
	}
	check := func(key string, claims []spec.Claim) {
		for _, c := range claims {
			err = cmp.Or(err, known(key, "class", c.Class, p.classes.Names))
			if !p.AutoConcepts || p.concepts.Vectors != nil { // or else it is a word
				err = cmp.Or(err, known(key, "concept", c.Concept, p.concepts.Names))
			}
			if err == nil && c.Test != string(importance.Local) && len(p.Only) > 0 && !slices.Contains(p.Only, c.Class) {
				err = task.Refuse(key, "names the class %q, which importance.only leaves out", c.Class)
			}
		}
	}
	check("gates.must_matter", gates.MustMatter)
	check("gates.must_not_matter", gates.MustNotMatter)
	return err
}

func known(key, what, name string, names []string) error {
	if slices.Contains(names, name) {
		return nil
	}
	nearest := slices.MinFunc(names, func(a, b string) int {
		return levenshtein.ComputeDistance(name, a) - levenshtein.ComputeDistance(name, b)
	})
	return task.Refuse(key, "there is no %s %q; the nearest is %q", what, name, nearest)
}

func (p *Plan) checkSettings() error {
	m, local := p.conceptCount(), p.runs(importance.Local)
	largest := min(m, maxJointConcepts) - 1
	_, invalid := betting.Rules{Alpha: p.Alpha}.Resolve()
	switch verdicts := p.Verdicts(); {
	case invalid != nil:
		return task.Refuse("importance.alpha", "is too small; it must be at least 1e-100")
	case p.AutoConcepts && p.concepts.Vectors == nil && p.table.Schema().Preview == "":
		return task.Refuse("importance.auto_concepts", "needs texts in data.preview, or vectors to choose from in importance.concepts")
	case len(p.classes.Categories) > 0:
		return task.Refuse("importance.classes.columns", "%q holds text, and a class needs a numeric score", p.classes.Names[p.classes.Categories[0]])
	case len(p.concepts.Categories) > 0 && !p.residual():
		return task.Refuse("importance.concepts.columns", "%q holds text, and a categorical concept needs importance.sampler: residual", p.concepts.Names[p.concepts.Categories[0]])
	case p.softmax() > 0 && p.Classes.Path == "":
		return task.Refuse("importance.score", "softmax applies to class vectors; columns are taken as scores already")
	case m > maxJointConcepts && p.runs(importance.Conditional):
		return task.Refuse("importance.concepts", "has %d concepts, and the conditional test takes at most %d; use fewer, or leave it out of importance.tests", m, maxJointConcepts)
	case m > maxJointConcepts && local && p.settings.Sampler == importance.KDE:
		return task.Refuse("importance.concepts", "has %d concepts, and the kde sampler takes at most %d", m, maxJointConcepts)
	case local && slices.Max(p.SubsetSizes) > largest:
		return task.Refuse("importance.subset_sizes", "has %d, but with %d concepts the largest is %d", slices.Max(p.SubsetSizes), m, largest)
	case !local && len(p.Explain) > 0:
		return task.Refuse("importance.explain", "is for the local test, which importance.tests leaves out")
	case verdicts == 0:
		return task.Refuse("importance.explain", "is required for the local test under summary: false")
	case verdicts > maxVerdicts:
		return task.Refuse("importance", "would give %d verdicts, and the limit is %d; name fewer classes in importance.only, or explain fewer rows", verdicts, maxVerdicts)
	}
	return nil
}

// Verdicts returns the most verdicts that the tests give.
func (p *Plan) Verdicts() int {
	if p == nil {
		return 0
	}
	m, sets := p.conceptCount(), 0
	if p.runs(importance.Conditional) && p.residual() {
		sets = m / 2 * len(p.audited)
	}
	return sets + m*len(p.families(make([]explainedRow, p.explainedCount())))
}

// explainedCount is the most rows that get local tests.
func (p *Plan) explainedCount() int {
	switch {
	case !p.runs(importance.Local):
		return 0
	case p.summarized:
		return len(p.Explain) + 2*explainedByDefault
	}
	return len(p.Explain)
}

// Prepare is the end of the ingest stage. It finds the rows to explain, and refuses an id that none has.
func (p *Plan) Prepare(ctx context.Context, r *task.Runner, in *ingest.Outcome) error {
	rows, err := in.Find(ctx, r, p.Explain)
	if err != nil {
		return err
	}
	p.named = nil
	for _, id := range p.Explain {
		row, ok := rows[id]
		switch {
		case !ok && in.Data.SkippedRows > 0:
			return task.Refuse("importance.explain", "no row has the id %q, unless it was skipped as bad", id)
		case !ok:
			return task.Refuse("importance.explain", "no row has the id %q", id)
		}
		p.named = append(p.named, row)
	}
	return nil
}

// A family is one question about one class's score, asked of every concept.
type family struct {
	importance.Question     // named after the class, and without the score, which a task reads
	Class               int // its place in the bank

	explained *explainedRow
}

// families lists them in the order of the result.
func (p *Plan) families(explained []explainedRow) (list []family) {
	for _, test := range []importance.Test{importance.Global, importance.Conditional} {
		for _, k := range p.audited {
			if p.runs(test) {
				list = append(list, family{Question: importance.Question{Test: test, Name: p.classes.Names[k], Thorough: p.gated(test, k)}, Class: k})
			}
		}
	}
	for i, e := range explained {
		for _, size := range p.SubsetSizes {
			q := importance.Question{Test: importance.Local, Name: p.classes.Names[e.Class], Row: e.place, SubsetSize: size}
			list = append(list, family{q, e.Class, &explained[i]})
		}
	}
	return list
}

// gated returns the concepts that must_not_matter names in a test of a class.
func (p *Plan) gated(test importance.Test, class int) (concepts []int) {
	for _, c := range p.claims {
		if c.Test == string(test) && c.Class == p.classes.Names[class] {
			concepts = append(concepts, slices.Index(p.concepts.Names, c.Concept))
		}
	}
	return concepts
}
