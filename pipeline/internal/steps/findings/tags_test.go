package findings

import (
	"fmt"
	"testing"
)

func TestTagsAsPeopleWriteThem(t *testing.T) {
	for want, lists := range map[string][][]string{
		"true [[0 1] [1] [0]]": {
			{`["a b","c"]`, `["c"]`, `["a b"]`}, {"['a b', 'c']", "['c']", "['a b']"}, {"['a b' 'c']", "['c']", "['a b']"},
			{"[3 9]", "[9]", "[3]"}, {"a b, c", "c", "a b"}, {"3|9", "9", "3"}, {"[1,1,0]", "[0,1,0]", "[1,0,0]"}, {"[1. 1.]", "[0. 1.]", "[1. 0.]"},
		},
		"true [[0 1] [0 1] []]":     {{"[1,2]", "[2,1,2]", "[]"}},
		"false [[0 1] [2 3] [4]]":   {{"tench, Tinca tinca", "goldfish, Carassius auratus", "hen"}},
		"false [[0 1] [1 2] [1 3]]": {{"Paris, France", "Lyon, France", "Nice, France"}},
		"false [[0] [1] [2]]":       {{"[3]", "[4]", "[5]"}},
	} {
		for _, labels := range lists {
			if tags, _ := numberTags(labels); fmt.Sprint(areSets(labels), tags) != want {
				t.Errorf("%q: got %v %v, want %s", labels, areSets(labels), tags, want)
			}
		}
	}
}
