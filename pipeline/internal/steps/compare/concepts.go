package compare

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

// A familyKey is a [result.Family] that can be compared.
type familyKey struct {
	test, class, id string
	subsetSize      int
}

func keyOf(v result.Importance) familyKey {
	key := familyKey{test: v.Test, class: v.Class, id: v.ID}
	if v.SubsetSize != nil {
		key.subsetSize = *v.SubsetSize
	}
	return key
}

// A pair is one concept's verdicts in the two audits.
type pair struct{ now, before result.Importance }

func compareConcepts(a, baseline *audit.Audit) {
	r, before := a.Result, baseline.Result
	if len(r.Importance) == 0 || len(before.Importance) == 0 {
		if len(r.Importance)+len(before.Importance) > 0 {
			skip(r, lacking(len(r.Importance) == 0, "no concept tests"), "concepts")
		}
		return
	}
	if now, then := r.Tests, before.Tests; now != nil && then != nil && now.Sampler != then.Sampler {
		reason := fmt.Sprintf("The concept tests used the sampler %s, and the baseline's used %s, so their verdicts and ranks cannot be compared. "+
			"They will be again once the baseline is an audit like this one.", now.Sampler, then.Sampler)
		r.Changes.MethodChanged = true
		r.Warnings = append(r.Warnings, result.Warningf("method_changed", "%s", reason))
		skip(r, reason, "concepts")
		return
	}
	families := sharedFamilies(a, baseline)
	if len(families) == 0 {
		skip(r, "The two audits have no test of the same class and concept.", "concepts")
		return
	}
	if now, then := r.Tests, before.Tests; now != nil && then != nil && !sameRules(*now, *then) {
		r.Warnings = append(r.Warnings, result.Warningf("tests_changed",
			"The settings of the concept tests differ from the baseline's, which alone can change verdicts and ranks."))
	}
	c := new(result.ConceptChanges)
	for _, pairs := range families {
		compareFamily(c, pairs)
	}
	c.RankAgreement = meanAgreement(c.Families)
	r.Changes.Concepts = c
}

func sameRules(a, b result.Tests) bool {
	a.SampleRows, a.DistinctRows, a.Groups = b.SampleRows, b.DistinctRows, b.Groups // these follow the table
	if a.EffectiveRows > 0 && b.EffectiveRows > 0 {                                 // an audit without it took all rows for independent
		a.EffectiveRows = b.EffectiveRows
	}
	return a == b
}

// sharedFamilies pairs the verdicts that both audits have, in the order of a.
func sharedFamilies(a, baseline *audit.Audit) [][]pair {
	type verdictKey struct {
		familyKey
		concept string
	}
	earlier := make(map[verdictKey]result.Importance, len(baseline.Result.Importance))
	for _, v := range baseline.Result.Importance {
		earlier[verdictKey{keyOf(v), v.Concept}] = v
	}
	// An id that is only a row number may name another row in other data.
	idsHold := a.Sample.IDs != nil && baseline.Sample.IDs != nil || a.Sample.Len() > 0 &&
		slices.Equal(a.Sample.Numbers, baseline.Sample.Numbers) && slices.Equal(a.Sample.Vectors, baseline.Sample.Vectors)

	var families [][]pair
	index := map[familyKey]int{}
	for _, v := range a.Result.Importance {
		key := keyOf(v)
		before, ok := earlier[verdictKey{key, v.Concept}]
		if !ok || v.Row != nil && !idsHold && v.ID == strconv.FormatInt(*v.Row, 10) {
			continue
		}
		if _, ok := index[key]; !ok {
			index[key] = len(families)
			families = append(families, nil)
		}
		families[index[key]] = append(families[index[key]], pair{v, before})
	}
	return families
}

func compareFamily(c *result.ConceptChanges, pairs []pair) {
	first := pairs[0].now
	family := result.Family{Test: first.Test, Class: first.Class, ID: first.ID, SubsetSize: first.SubsetSize}
	var now, before []int
	var found []bool // the order of the others is chance
	for _, p := range pairs {
		now, before = append(now, p.now.Rank), append(before, p.before.Rank)
		found = append(found, important(p.now) || important(p.before))
		change := result.VerdictChange{
			Family: family, Concept: p.now.Concept,
			Rank: p.now.Rank, BaselineRank: p.before.Rank,
			EValue: p.now.EValue, BaselineEValue: p.before.EValue,
		}
		switch is, was := important(p.now), important(p.before); {
		case is && !was:
			c.Gained = append(c.Gained, change)
		case was && !is:
			c.Lost = append(c.Lost, change)
		}
	}
	if len(pairs) >= 2 {
		c.Families = append(c.Families, result.FamilyAgreement{
			Family: family, Concepts: len(pairs), RankAgreement: betting.RankAgreement(now, before, found),
		})
	}
}

func important(v result.Importance) bool { return v.Status == string(betting.Important) }

// meanAgreement leaves out the local families where it can: which of them two
// audits share depends on the rows that they happened to pick.
func meanAgreement(families []result.FamilyAgreement) *float64 {
	if len(families) == 0 {
		return nil
	}
	classes := slices.DeleteFunc(slices.Clone(families), func(f result.FamilyAgreement) bool { return f.Test == "local" })
	if len(classes) > 0 {
		families = classes
	}
	var sum float64
	for _, f := range families {
		sum += f.RankAgreement
	}
	return new(sum / float64(len(families)))
}
