// Package words finds the words and short phrases that set some texts apart from others.
package words

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The most words in a term, and the most characters where a script has no spaces.
const longestPhrase, longestRun = 3, 4

// unspaced reports whether a character's script puts no spaces between words. ー lengthens a kana.
func unspaced(r rune) bool {
	return r >= 0x0e00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan))
}

// A token is a word, or one character of a script without spaces, with its marks.
type token struct {
	from, to int
	unspaced bool
}

func tokens(text string) (all []token) {
	for at, r := range text {
		end, last := at+utf8.RuneLen(r), len(all)-1
		joined := last >= 0 && all[last].to == at
		switch inWord := unicode.IsLetter(r) || unicode.IsDigit(r); {
		case joined && (unicode.IsMark(r) || !all[last].unspaced && inWord && !unspaced(r)):
			all[last].to = end
		case joined && !all[last].unspaced && r == '\'' && end < len(text) && 'a' <= text[end] && text[end] <= 'z': // as in "don't"
			all[last].to = end
		case inWord:
			all = append(all, token{at, end, unspaced(r)})
		}
	}
	return all
}

// Terms returns the distinct words and short phrases of a text, in lower case. Where a
// script has no spaces, every short run of characters may be a word.
func Terms(text string) (terms []string) {
	text = strings.Join(strings.Fields(strings.ReplaceAll(strings.ToLower(text), "’", "'")), " ")
	all := tokens(text)
	for i, first := range all {
		longest, between := longestPhrase, " "
		if first.unspaced {
			longest, between = longestRun, ""
		}
		for k := i; k < min(i+longest, len(all)); k++ {
			if k > i && (all[k].unspaced != first.unspaced || text[all[k-1].to:all[k].from] != between) {
				break
			}
			// A single letter of an alphabet or a syllabary says nothing.
			if r, _ := utf8.DecodeRuneInString(text[first.from:]); k > i || !first.unspaced || unicode.Is(unicode.Han, r) {
				terms = append(terms, text[first.from:all[k].to])
			}
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

// Ends returns a text without its middle, if it is long. Signatures and headers stay.
func Ends(text string) string {
	const head, tail = 600, 200 // bytes
	if len(text) <= head+tail {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:head]+"…"+text[len(text)-tail:], "")
}
