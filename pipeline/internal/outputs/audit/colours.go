package audit

import (
	"cmp"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/embaudit/embaudit/storage/shard"
)

// Hues is the number of labels that get a colour in the report.
const Hues = 10

// Colours gives up to [Hues] labels a number each. A label keeps the one that it had
// in the baseline. The rest go to the commonest labels, and as far as possible
// follow from their names, so that audits without a baseline mostly agree too.
func (a *Audit) Colours() map[string]int {
	rows := map[string]int{}
	for _, some := range []*shard.Rows{&a.Sample, &a.Prototypes, &a.Criticisms} {
		for _, label := range some.Labels {
			rows[label]++
		}
	}
	delete(rows, "")

	colours := map[string]int{}
	var taken [Hues]bool
	for label, hue := range a.BaselineColours {
		if rows[label] > 0 && 0 <= hue && hue < Hues {
			colours[label], taken[hue] = hue, true
			delete(rows, label)
		}
	}
	waiting := slices.SortedFunc(maps.Keys(rows), func(a, b string) int { return cmp.Or(rows[b]-rows[a], cmp.Compare(a, b)) })
	waiting = waiting[:min(len(waiting), max(Hues-len(colours), 0))]
	slices.Sort(waiting)
	for step := range Hues { // every label tries its first choice before any tries its second
		waiting = slices.DeleteFunc(waiting, func(label string) bool {
			hue := (int(crc32.ChecksumIEEE([]byte(label))%Hues) + step) % Hues
			if taken[hue] {
				return false
			}
			colours[label], taken[hue] = hue, true
			return true
		})
	}
	return colours
}
