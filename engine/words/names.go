package words

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	// A term that names a kind is in at least so many of its texts, and that share of them.
	fewestTexts, leastShare = 3, 0.15
	// leastScore is hardly reached by chance.
	leastScore = 6
	// A phrase must score so many times as much for each further word. A run of characters wins a tie
	// against its parts, which are in the same texts.
	phraseCost, runBonus = 1.15, 1.02
)

// Name returns, for each kind of text, up to so many terms that set it apart from the usual texts.
// A term scores the number of the kind's texts that have it, times the logarithm of its lift.
func Name(kinds [][]string, usual []string, most int) [][]string {
	inKind, overall := make([]map[string]int, len(kinds)), map[string]int{}
	for k, texts := range kinds {
		inKind[k] = map[string]int{}
		for term, n := range counts(texts, func(string) bool { return true }) {
			if n >= fewestTexts && float64(n) >= leastShare*float64(len(texts)) {
				term = strings.Clone(term)
				inKind[k][term], overall[term] = n, 0
			}
		}
	}
	overall = counts(usual, func(term string) bool { _, ok := overall[term]; return ok })

	names := make([][]string, len(kinds))
	for k, texts := range kinds {
		scores := map[string]float64{}
		for term, n := range inKind[k] {
			lift := float64(n) / float64(len(texts)) / (float64(overall[term]+1) / float64(len(usual)+1))
			if score := float64(n) * math.Log(lift); score >= leastScore && lift >= 1.5 {
				scores[term] = score * preference(term)
			}
		}
		names[k] = best(scores, most)
	}
	return names
}

// Commonest returns up to so many of the single words that most texts have, but not over half of them.
func Commonest(texts []string, most int) []string {
	scores := map[string]float64{}
	for term, n := range counts(texts, func(term string) bool { return !strings.Contains(term, " ") }) {
		if n >= fewestTexts && 2*n <= len(texts) {
			scores[term] = float64(n) * preference(term)
		}
	}
	return best(scores, most)
}

// counts returns how many of the texts have each of the wanted terms.
func counts(texts []string, wanted func(term string) bool) map[string]int {
	all := map[string]int{}
	for _, text := range texts {
		for _, term := range Terms(text) {
			if wanted(term) {
				all[term]++
			}
		}
	}
	return all
}

func preference(term string) float64 {
	parts := tokens(term)
	if parts[0].unspaced {
		return math.Pow(runBonus, float64(len(parts)))
	}
	return math.Pow(phraseCost, float64(1-len(parts)))
}

// best returns the terms with the highest scores, without those that overlap a better one.
func best(scores map[string]float64, most int) (chosen []string) {
	for _, term := range slices.SortedFunc(maps.Keys(scores), func(a, b string) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a, b)) }) {
		if len(chosen) == most {
			break
		}
		if !slices.ContainsFunc(chosen, func(other string) bool { return overlap(term, other) }) {
			chosen = append(chosen, term)
		}
	}
	return chosen
}

// overlap reports whether two terms have a shorter one in common.
func overlap(a, b string) bool {
	parts := Terms(b)
	return slices.ContainsFunc(Terms(a), func(part string) bool { return slices.Contains(parts, part) })
}
