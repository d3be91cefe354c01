package betting

import (
	"math"
	"slices"
	"testing"
)

func TestEBHStepsUpAndRanksByStoppingTime(t *testing.T) {
	// With m = 5 the thresholds are 100, 50, 33.3, 25 and 20. None reaches the
	// first or second, yet three reach the third.
	family := []Evidence{
		{EValue: 24, MeanStop: 5},
		Pool(nil),
		{EValue: 34, MeanStop: 30},
		{EValue: 49, MeanStop: 30},
		{EValue: 40, MeanStop: 10},
	}
	want := []Verdict{{NotShown, 4}, {Untestable, 5}, {Important, 3}, {Important, 2}, {Important, 1}}
	if got := must(Decide(family, alpha, EBH)); !slices.Equal(got, want) {
		t.Errorf("verdicts = %v, want %v", got, want)
	}
	family[2].EValue = 33
	if got := must(Decide(family, alpha, EBH)); slices.ContainsFunc(got, func(v Verdict) bool { return v.Status == Important }) {
		t.Errorf("verdicts = %v, want none important", got)
	}
}

func TestGreedyGoesByWhoCrossedFirst(t *testing.T) {
	played := func(wealth ...float64) Outcome {
		stop := slices.IndexFunc(wealth, func(w float64) bool { return w >= 1/alpha })
		return Outcome{Wealth: wealth, Rejected: stop >= 0, Stop: stop + 1}
	}
	lost := Outcome{Wealth: []float64{0.5}, Stop: 1}
	// With m = 3 the thresholds are 60, 30 and 20. Only past peaks reach them.
	for _, c := range []struct {
		name    string
		first   Outcome
		repeats int
		want    []Status
	}{
		{"a chain of rounds", played(25, 61, 1), 1, []Status{Important, Important, NotShown}},
		{"no first round", played(25, 59, 1), 1, []Status{NotShown, NotShown, NotShown}},
		{"1 repeat in 19", played(61), 19, []Status{Important, Important, NotShown}},
		{"1 repeat in 20", played(61), 20, []Status{NotShown, NotShown, NotShown}},
	} {
		var family []Evidence
		for _, o := range []Outcome{c.first, played(31, 2), played(19)} {
			family = append(family, Pool(append([]Outcome{o}, slices.Repeat([]Outcome{lost}, c.repeats-1)...)))
		}
		for j, v := range must(Decide(family, alpha, Greedy)) {
			if v.Status != c.want[j] {
				t.Errorf("%s: concept %d is %s, want %s", c.name, j, v.Status, c.want[j])
			}
		}
	}
}

// The fractions are those of scipy.stats.weightedtau on the negated ranks.
func TestRankAgreement(t *testing.T) {
	for _, c := range []struct {
		a, b []int
		want float64
	}{
		{[]int{1, 2, 3}, []int{2, 5, 9}, 1},
		{[]int{1, 2, 3}, []int{3, 2, 1}, -1},
		{[]int{1, 2, 3, 4, 5}, []int{2, 1, 3, 4, 5}, 0.6715328467153284},
		{[]int{1, 2, 3, 4, 5}, []int{1, 2, 3, 5, 4}, 0.9014598540145985},
		{[]int{3, 1, 4, 6, 5, 2}, []int{2, 6, 1, 4, 3, 5}, -0.4272108843537417},
	} {
		if got := RankAgreement(c.a, c.b, slices.Repeat([]bool{true}, len(c.a))); math.Abs(got-c.want) > 1e-12 {
			t.Errorf("RankAgreement(%v, %v) = %v, want %v", c.a, c.b, got, c.want)
		}
	}
}

func TestRankAgreementIgnoresTheOrderOfTheRest(t *testing.T) {
	a, counts := []int{1, 2, 3, 4}, []bool{true, true, false, false}
	// Of the five pairs that count, which weigh 17/3 in all, the first weighs 3/2.
	for want, b := range map[float64][]int{1: {1, 2, 4, 3}, 1 - 2*1.5/(1.5+4.0/3+1.25+5.0/6+0.75): {2, 1, 4, 3}} {
		if got := RankAgreement(a, b, counts); math.Abs(got-want) > 1e-12 {
			t.Errorf("%v agrees at %v, want %v", b, got, want)
		}
	}
	if got := RankAgreement(a, []int{4, 3, 2, 1}, make([]bool, 4)); got != 1 {
		t.Errorf("with nothing that counts the agreement is %v, want 1", got)
	}
}
