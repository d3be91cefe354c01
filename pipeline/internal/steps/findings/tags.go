package findings

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// tagsOf splits a label that is a list, as JSON, Python or NumPy prints one, or tags that a separator joins.
func tagsOf(label string) (tags []string) {
	var items []json.RawMessage
	if json.Unmarshal([]byte(label), &items) == nil {
		for _, item := range items {
			tag := string(item)
			_ = json.Unmarshal(item, &tag) // unless it is a number
			tags = append(tags, tag)
		}
		return tags
	}
	separators := ",;|"
	if isList(label) {
		if label = strings.ReplaceAll(label[1:len(label)-1], "' '", "','"); !strings.Contains(label, "'") {
			separators += " "
		}
	}
	for tag := range strings.FieldsFuncSeq(label, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if tag = strings.Trim(tag, ` '"`); tag != "" {
			tags = append(tags, tag)
		}
	}
	return tags
}

// SameTags reports whether two labels are the same set of tags.
func SameTags(a, b string) bool {
	sets, _ := numberTags([]string{a, b})
	return slices.Equal(sets[0], sets[1])
}

func isList(label string) bool { return strings.HasPrefix(label, "[") && strings.HasSuffix(label, "]") }

// areSets reports whether some labels have several tags, most of which recur in others.
// So names such as "tench, Tinca tinca" are classes, and so are lists that all have one item.
func areSets(labels []string) bool {
	uses, joined := map[string]int{}, map[string]bool{}
	for _, label := range labels {
		tags := tagsOf(label)
		for _, tag := range tags {
			if uses[tag]++; len(tags) > 1 {
				joined[tag] = true
			}
		}
	}
	var recurring int
	for tag := range joined {
		recurring += min(uses[tag]-1, 1)
	}
	return 3*recurring > 2*len(joined) || len(joined) > 0 && isList(labels[0])
}

// numberTags returns the tags of each label as ascending numbers, and how many tags there are.
// Lists of one length that hold only 0 and 1 mark their tags by position.
func numberTags(labels []string) (all [][]int32, distinct int) {
	lists := make([][]string, len(labels))
	for i, label := range labels {
		lists[i] = tagsOf(label)
	}
	mark := func(tag string) (on, ok bool) {
		on, err := strconv.ParseBool(strings.TrimSuffix(strings.TrimSuffix(tag, ".0"), "."))
		return on, err == nil
	}
	marks := !slices.ContainsFunc(lists, func(tags []string) bool {
		return len(tags) != len(lists[0]) || slices.ContainsFunc(tags, func(tag string) bool { _, ok := mark(tag); return !ok })
	})
	index := map[string]int32{}
	for _, tags := range lists {
		var numbers []int32
		for position, tag := range tags {
			if on, _ := mark(tag); marks && !on {
				continue
			} else if marks {
				tag = strconv.Itoa(position)
			}
			if _, ok := index[tag]; !ok {
				index[tag] = int32(len(index))
			}
			numbers = append(numbers, index[tag])
		}
		all = append(all, slices.Compact(slices.Sorted(slices.Values(numbers))))
	}
	return all, len(index)
}
