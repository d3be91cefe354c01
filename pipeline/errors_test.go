package pipeline_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// answered has 20 kinds of row under two labels. The model is wrong on 85% of kind 3, whose texts end
// in "on my watch", and on 5% of the rest. Its answers are there in every form.
func answered(t *testing.T, rows int, settings ...string) (s *spec.Spec, kinds []int, wrong []bool) {
	const dims = 16
	values, kinds := testenv.Blobs(5, rows, dims, 20)
	rng := rand.New(rand.NewPCG(6, 6))
	var csv strings.Builder
	csv.WriteString("label,guess,spelt,p,loss,0,1,text,size,locale\n")
	for i, kind := range kinds {
		text, size := "a ticket about thing"+strconv.Itoa(kind%5), rng.NormFloat64()
		if wrong = append(wrong, rng.Float64() < 0.05); kind == 3 {
			wrong[i], text, size = rng.Float64() < 0.85, text+" on my watch", size+2
		}
		label, guess, loss := kind%2, kind%2, rng.Float64()
		if wrong[i] {
			guess, loss = 1-label, loss+5
		}
		p := 0.2 + 0.6*float64(guess) + 0.1*rng.Float64()
		fmt.Fprintf(&csv, "%d,%d,%d.0,%g,%g,%g,%g,%s,%g,l%d\n", label, guess, guess, p, loss, 1-p, p, text, size, i%3)
	}
	metadata := testenv.WriteFile(t, filepath.Join(t.TempDir(), "answers.csv"), csv.String())
	s = specOver(t, values, dims, nil, "data.metadata="+metadata, "data.csv.header=true", "data.shard_rows=700", "summary={prototypes: 20, criticisms: 0}")
	return with(t, s, settings...), kinds, wrong
}

func TestEveryFormOfAnswerGivesTheSameSlice(t *testing.T) {
	t.Parallel()
	for source, settings := range map[string][]string{
		"prediction":  {"data.prediction=spelt"},
		"probability": {"data.prediction=p"},
		"loss":        {"data.loss=loss"},
		"classes":     {"importance={concepts: {columns: [size]}, classes: {columns: ['0', '1']}, tests: [global]}"},
	} {
		s, kinds, wrong := answered(t, 3000, append(settings, "data.preview=text", "data.segment=locale", "gates.max_slice_error=0.5")...)
		r, lines := auditRows(t, s)
		e := r.Errors
		if e.Source != source || len(e.Slices) != 1 || len(e.Labels) != 2 || len(e.Segments) != 3 || len(e.Prototypes) != 20 || e.Labels[0].Label != "1" {
			t.Fatalf("%s: %+v", source, e)
		}
		slice := e.Slices[0]
		var inside, both, either, errors, insideErrors int64
		for i, l := range lines {
			is := l.Slice != nil
			inside, both, either = inside+oneIf(is), both+oneIf(is && kinds[i] == 3), either+oneIf(is || kinds[i] == 3)
			errors, insideErrors = errors+oneIf(wrong[i]), insideErrors+oneIf(is && wrong[i])
			if source != "loss" && strings.TrimSuffix(*l.Predicted, ".0") != *l.Label != wrong[i] {
				t.Fatalf("%s: row %d is predicted as %s", source, i, *l.Predicted)
			}
		}
		if inside != slice.Rows || 10*both < 8*either || slice.Low > 0.85 || slice.High < 0.85 || slice.BlamesLabels() || !slices.Contains(slice.Words, "watch") {
			t.Errorf("%s: %d rows, with a Jaccard index of %d/%d: %+v", source, inside, both, either, slice)
		}
		if source != "loss" && (e.Rate != float64(errors)/3000 || slice.Errors != insideErrors || slice.Confusions[0].Label != "1" || slice.Confusions[0].Predicted[0] != '0') {
			t.Errorf("%s: a rate of %v, and %+v", source, e.Rate, slice)
		}
		for _, example := range slice.Examples {
			if !wrong[example.Row] && source != "loss" || lines[example.Row].Slice == nil {
				t.Errorf("%s: the example %+v", source, example)
			}
		}
		if source == "classes" && !slices.Equal(slice.Concepts, []string{"more size"}) || r.Passed() || !strings.Contains(r.Gates[0].Message, "watch") {
			t.Errorf("%s: the concepts %q, and the gates %+v", source, slice.Concepts, r.Gates)
		}
		if !slices.ContainsFunc(r.Summary.Prototypes, func(p result.Prototype) bool { return kinds[p.Row] == 3 && slices.Contains(p.Words, "watch") }) {
			t.Errorf("%s: the prototypes are %+v", source, r.Summary.Prototypes)
		}
	}
}

func oneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// judgedTable has the given cells beside random vectors, which repeat where source does.
func judgedTable(t *testing.T, rows int, header string, source func(row int) int, line func(row int) string, settings ...string) *spec.Spec {
	const dims = 12
	distinct, _ := testenv.Blobs(7, rows, dims, 8)
	values, lines := []float32{}, []string{header}
	for row := range rows {
		values, lines = append(values, distinct[source(row)*dims:][:dims]...), append(lines, line(row))
	}
	metadata := testenv.WriteFile(t, filepath.Join(t.TempDir(), "answers.csv"), strings.Join(lines, "\n"))
	return with(t, specOver(t, values, dims, nil, "data.metadata="+metadata, "summary=false"), settings...)
}

func itself(row int) int { return row }

func TestOneErrorManyTimesIsNoSlice(t *testing.T) {
	t.Parallel()
	loss := func(row int) string { return fmt.Sprintf("%d,g%d", oneIf(row >= 1000 || row%20 == 0), min(row, 1000)) }
	pile := judgedTable(t, 1200, "loss,user", func(row int) int { return min(row, 1000) }, loss, "data.loss=loss")
	if e := summarize(t, pile).Errors; len(e.Slices) > 0 || e.Rate != 250.0/1200 {
		t.Errorf("200 copies of one error: %+v", e)
	}
	user := judgedTable(t, 1200, "loss,user", itself, loss, "data.loss=loss", "data.segment=user")
	if e := summarize(t, user).Errors; len(e.Slices) != 1 || e.Slices[0].Segment != "g1000" {
		t.Errorf("200 errors in one segment: %+v", e.Slices)
	}
	if e := summarize(t, with(t, user, "data.group=user")).Errors; len(e.Slices) > 0 {
		t.Errorf("200 errors of one group: %+v", e.Slices)
	}
}

func TestASliceOfWrongLabelsSaysSo(t *testing.T) {
	t.Parallel()
	const rows, dims = 3000, 16
	values, kinds := testenv.Blobs(8, rows, dims, 12)
	lines := []string{"label,prediction"}
	for i, kind := range kinds {
		label := kind
		if kind == 3 && i%3 == 0 {
			label = 4 + i/3%8
		}
		lines = append(lines, fmt.Sprintf("k%d,k%d", label, kind))
	}
	s := specOver(t, values, dims, nil, "summary=false", "data.metadata="+testenv.WriteFile(t, filepath.Join(t.TempDir(), "answers.csv"), strings.Join(lines, "\n")))
	if e := summarize(t, s).Errors; len(e.Slices) == 0 || !e.Slices[0].BlamesLabels() {
		t.Errorf("%+v", e.Slices)
	}
}

func TestAnswersThatCannotBeJudgedPassNoGate(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		rows    int
		line    func(row int) string
		warning string
	}{
		"errors are unknown":   {300, func(row int) string { return fmt.Sprintf("k%d,%d", row%3, row%3) }, `has the prediction "`},
		"Only":                 {40, func(row int) string { return fmt.Sprintf("k%d,k%d", row%3, row%4) }, ""},
		"The table as a whole": {600, func(row int) string { return fmt.Sprintf("k%d,k%d", row%3, row*7/5%3) }, ""},
	} {
		r := summarize(t, judgedTable(t, c.rows, "label,prediction", itself, c.line, "gates={max_slice_error: 0.55, fail_on_broken: false}"))
		if r.Passed() || !strings.Contains(r.Gates[0].Message, want) || !strings.Contains(warningOf(r, "errors_unknown"), c.warning) {
			t.Errorf("%s: %+v, %v", want, r.Gates, r.Warnings)
		}
	}
	s := judgedTable(t, 300, "label,prediction", itself, func(row int) string { return fmt.Sprintf("k%d,k%d", row%3, row%3) }, "gates={max_slice_error: 0, fail_on_broken: false}")
	if r := summarize(t, s); !r.Passed() || r.Errors.Rate != 0 {
		t.Errorf("a perfect model: %+v", r.Gates)
	}
	if _, err := pipeline.Run(t.Context(), with(t, s, "data.metadata="), pipeline.Options{}); !pipeline.IsInvalid(err) || !strings.Contains(err.Error(), "data.prediction") {
		t.Errorf("without answers: %v", err)
	}
}

func TestSetsAndQuantitiesArePredictedToo(t *testing.T) {
	t.Parallel()
	sets := judgedTable(t, 400, "label,prediction", itself, func(row int) string {
		return []string{"a|b,b|a", "b|c,c|b", "a|c,a", "a,"}[row%4]
	})
	if e := summarize(t, with(t, sets, "data.label_kind=set")).Errors; e.Rows != 300 || math.Abs(e.Rate-1.0/3) > 1e-9 {
		t.Errorf("sets: %+v", e)
	}
	prices := judgedTable(t, 400, "label,prediction", itself, func(row int) string { return fmt.Sprintf("%d.5,%d.5", row, 2*row) }, "data.label_kind=quantity")
	if e := summarize(t, prices).Errors; e.Source != "loss" || *e.LeastLoss != 360 || e.Rate != 0.1 || e.Labels != nil {
		t.Errorf("a quantity: %+v", e)
	}
}

func TestChosenConceptsAreTestedOnOtherRows(t *testing.T) {
	t.Parallel()
	s, _, _ := answered(t, 3000, "data.prediction=guess", "data.preview=text", "importance={auto_concepts: true, classes: {columns: [loss]}, tests: [conditional]}")
	r := summarize(t, s)
	if first := r.Importance[0]; !slices.Contains(first.Members, "watch") || first.Status != "important" || r.Tests.SampleRows > 1650 {
		t.Errorf("%+v, on %d rows", first, r.Tests.SampleRows)
	}
}

func TestTheShortcutIsFoundAndNamedWithoutAGuess(t *testing.T) {
	runs, s := seeds(t), spec.Default()
	s.Data.Path, s.Out = testenv.Shared(t, "tickets/shortcut.parquet"), t.TempDir()
	for _, seed := range runs {
		r, lines := auditRows(t, with(t, s, seed, "data.preview=text", "data.prediction=p_shortcut",
			"importance={auto_concepts: true, classes: {columns: [p_shortcut]}, tests: [conditional]}"))
		tickets, err := parquet.ReadFile[struct {
			Signed bool `parquet:"signed"`
		}](s.Data.Path)
		if err != nil || len(r.Errors.Slices) == 0 {
			t.Errorf("%s: no slice; %v", seed, err)
			continue
		}
		var signed int64
		for i, l := range lines {
			signed += oneIf(valueOr(l.Slice, -1) == 0 && tickets[i].Signed)
		}
		slice, first := r.Errors.Slices[0], r.Importance[0]
		t.Logf("%s: %d of %d rows are signed, with the words %q; %s is first", seed, signed, slice.Rows, slice.Words, first.Concept)
		if 10*signed < 9*slice.Rows || !slices.Contains(slice.Words, "iphone") || !strings.Contains(first.Concept, "iphone") {
			t.Fail()
		}
	}
}
