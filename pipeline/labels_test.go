package pipeline_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
)

func doubted(l tableLine) bool { return doubtOf(l) > 0.5 }

func TestMinusOneIsNoLabel(t *testing.T) {
	t.Parallel()
	const name = "wrong-answers/minus-one/data.parquet"
	r, lines := auditShared(t, name, "data.segment=planted")
	planted := count(topLines(lines, 16), func(l tableLine) bool { return *l.Segment == "true" })
	if f := r.Findings; planted != 16 || *f.WrongLabelRows < 15 || *f.EstimatedWrongLabels != 16 || f.Labels[0].Label != "" || count(lines, func(l tableLine) bool { return l.Label == nil }) != 113 {
		t.Errorf("the top 16 hold %d, and the findings are %+v", planted, f)
	}
	if r, _ := auditShared(t, name, "data.unlabelled=[]"); r.Findings.Labels[0].Label != "-1" {
		t.Errorf("the labels are %+v", r.Findings.Labels)
	}
}

func topLines(lines []tableLine, n int) (top []tableLine) {
	for _, row := range topRows(lines, n, doubtOf) {
		top = append(top, lines[row])
	}
	return top
}

func TestMinusOneMayBeAClass(t *testing.T) {
	t.Parallel()
	const rows, dims = 600, 16
	values, blobs := testenv.Blobs(51, rows, dims, 3)
	for name, c := range map[string]struct {
		isClass bool
		label   func(row int) int
	}{
		"beside 1":               {true, func(row int) int { return 2*(blobs[row]%2) - 1 }},
		"a kind beside 0 and 1":  {true, func(row int) int { return blobs[row] - 1 }},
		"beside -2":              {true, func(row int) int { return -blobs[row] }},
		"scattered amid 0 and 1": {false, func(row int) int { return max(blobs[row]%2-2*(row%2), -1) }},
		"a kind beside 1 and 2":  {false, func(row int) int { return []int{-1, 1, 2}[blobs[row]] }},
	} {
		s := withColumns(t, specOver(t, values, dims, nil, "summary=false"), rows, "label", func(row int) string { return fmt.Sprint(c.label(row)) })
		if r := summarize(t, s); (r.Data.Unlabelled == nil) != c.isClass || *r.Findings.WrongLabelRows > 0 {
			t.Errorf("%s: %q count as none, and %d labels look wrong", name, r.Data.Unlabelled, *r.Findings.WrongLabelRows)
		}
	}
}

func TestSetsAndQuantitiesRaiseNoFalseAlarm(t *testing.T) {
	t.Parallel()
	for name, c := range map[string][]string{
		"wrong-answers/list-labels/data.parquet":   {"set"},
		"wrong-answers/list-labels/joined.parquet": {"set"},
		"tickets/pool.parquet":                     {"quantity", "data.metadata=" + testenv.Shared(t, "wrong-answers/numeric-target/labels.csv")},
	} {
		if r, _ := auditShared(t, name, c[1:]...); r.Findings.LabelKind != c[0] || valueOr(r.Findings.WrongLabelRows, -1) != 0 || faultsOf(r) != "" {
			t.Errorf("%s: the kind is %q, %d labels look wrong, and the health is %+v", name, r.Findings.LabelKind, valueOr(r.Findings.WrongLabelRows, -1), r.Health)
		}
	}
}

func TestEachTagOfASetIsChecked(t *testing.T) {
	onBothPaths(t, func(t *testing.T, path []string) {
		const rows, dims = 3000, 24
		values, blobs := testenv.Blobs(52, rows, dims, 6)
		labels, right := make([]string, rows), make([]string, rows)
		for row, blob := range blobs {
			own, family, chance := fmt.Sprint("kind ", blob), fmt.Sprint("|family ", blob%2), []string{"|starred", "", ""}[row%3]
			labels[row], right[row] = own+family+chance, own+family+chance
			switch row % 100 {
			case 0:
				labels[row] = own + chance
			case 50:
				labels[row] += fmt.Sprint("|kind ", (blob+1)%6)
			}
		}
		_, lines := auditRows(t, specOver(t, values, dims, labels, append(path, "data.shard_rows=800")...))
		found := count(lines, doubted)
		if wrong := count(lines, func(l tableLine) bool { return doubted(l) && (l.Row%50 != 0 || *l.SuggestedLabel != right[l.Row]) }); wrong > 0 || found < 50 {
			t.Errorf("of 60 faults, %d are doubted, and %d of those wrongly or with a wrong suggestion", found, wrong)
		}
	})
}

func TestAQuantityIsDoubtedFarFromItsNeighbours(t *testing.T) {
	t.Parallel()
	const dims = 6
	for _, c := range []struct {
		rows  int
		value func(trend float64) float64
		typo  float64
	}{
		{2000, func(trend float64) float64 { return math.Round(40 + 6*trend) }, 10},
		{2000, func(trend float64) float64 { return math.Round(100*math.Exp(5+trend)) / 100 }, 1000},
		{34_000, func(trend float64) float64 { return 20 + trend }, -1}, // too many to count
	} {
		values, _ := testenv.Blobs(53, c.rows, dims, 1)
		rng := rand.New(rand.NewPCG(53, 1))
		s := withColumns(t, specOver(t, values, dims, nil, "summary={means: nystrom}", "summary=false"), c.rows, "label", func(row int) string {
			value := c.value(float64(values[row*dims]) + 0.4*rng.NormFloat64())
			if row%200 == 0 {
				value *= c.typo
			}
			return fmt.Sprint(value)
		})
		r, lines := auditRows(t, s)
		if wrong := count(lines, func(l tableLine) bool { return doubted(l) != (l.Row%200 == 0) }); wrong > 0 || r.Findings.LabelKind != "quantity" || len(r.Warnings) > 0 {
			t.Errorf("typos of %v times: the kind is %q, %d rows are misjudged, and the warnings are %v", c.typo, r.Findings.LabelKind, wrong, r.Warnings)
		}
	}
}

func TestNumberedClassesStayClasses(t *testing.T) {
	t.Parallel()
	const rows, dims, kinds = 1500, 16, 30
	values, blobs := testenv.Blobs(54, rows, dims, kinds)
	for row, blob := range blobs { // near numbers are near kinds, as in a taxonomy
		values[row*dims] += float32(blob)
	}
	s := withColumns(t, specOver(t, values, dims, nil, "summary=false"), rows, "label", func(row int) string { return fmt.Sprint(blobs[row]) })
	for setting, want := range map[string]string{"auto": "class", "quantity": "quantity"} {
		if got := summarize(t, with(t, s, "data.label_kind="+setting)).Findings.LabelKind; got != want {
			t.Errorf("%s: got %q", setting, got)
		}
	}
}

func TestLabelsThatOverlapAreOneFinding(t *testing.T) {
	t.Parallel()
	const rows, dims = 2400, 24
	values, labels := labelledBlobs(55, rows, dims, 6)
	var own, strays int64
	isStray := make([]bool, rows)
	for row, label := range labels {
		if isStray[row] = label == "blob 2" && row%5 < 2; isStray[row] {
			labels[row], strays = "blob 3", strays+1
		}
		if label == "blob 0" {
			labels[row], own = label+[]string{"", "", " urgent"}[row%3], own+1
		}
	}
	r, lines := auditRows(t, specOver(t, values, dims, labels, "summary=false"))
	o, misjudged := r.Findings.OverlappingLabels, count(lines, func(l tableLine) bool { return doubted(l) != isStray[l.Row] })
	if len(o) != 2 || !slices.Equal(o[0].Labels, []string{"blob 0", "blob 0 urgent"}) || o[0].Rows != own || o[0].OneWay ||
		!slices.Equal(o[1].Labels, []string{"blob 2", "blob 3"}) || !o[1].OneWay || o[1].Rows < strays*8/10 || misjudged > int(strays)/10 {
		t.Errorf("%d rows are misjudged, of %d strays, and the overlaps are %+v", misjudged, strays, o)
	}
}
