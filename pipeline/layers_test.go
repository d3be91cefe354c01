package pipeline_test

import (
	"go/build"
	"os"
	"slices"
	"strings"
	"testing"
)

// layers are those of docs/architecture.md, from the top.
var layers = [][]string{
	{"gate", "report", "monitor", "e2e"},
	{"compare", "shown"},
	{"findings"},
	{"summary", "concepts"},
	{"ingest", "bank", "preview"},
	{"dataset"},
	{"task"},
	{"executor", "cache", "audit", "record"},
}

func TestPackagesImportOnlyThoseBelow(t *testing.T) {
	layerOf := func(name string) int {
		return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
	}
	folders, err := os.ReadDir("internal")
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		name := folder.Name()
		pkg, err := build.ImportDir("internal/"+name, 0)
		if err != nil || layerOf(name) < 0 {
			t.Fatalf("%s has no layer, or cannot be read: %v", name, err)
		}
		for _, path := range pkg.Imports {
			// A package below another, such as executor/cluster, has no layer: only pipeline may choose it.
			if _, other, ok := strings.Cut(path, "/pipeline/internal/"); ok && layerOf(other) <= layerOf(name) {
				t.Errorf("%s imports %s", name, other)
			}
		}
	}
}
