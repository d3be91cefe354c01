package pipeline_test

import (
	"go/build"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers are those of docs/architecture.md, from the top.
var layers = [][]string{
	{"outputs/gate", "outputs/report", "tasks/monitor"},
	{"steps/reportrows"},
	{"steps/concepts"},
	{"steps/mistakes"},
	{"steps/findings"},
	{"steps/summary", "steps/names", "steps/compare", "steps/health", "steps/neighbours", "steps/rowtable"},
	{"steps/ingest", "steps/conceptvectors", "outputs/preview", "tasks/forecast"},
	{"tasks/dataset"},
	{"tasks/shuffle", "tasks/columns", "tasks/sample"},
	{"tasks/task"},
	{"tasks/executor", "tasks/cache", "outputs/audit", "outputs/lock"},
}

func TestPackagesImportOnlyThoseBelow(t *testing.T) {
	layerOf := func(name string) int {
		return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
	}
	folders, err := filepath.Glob("internal/*s/*")
	if err != nil || len(folders) == 0 {
		t.Fatal("found no packages:", err)
	}
	for _, folder := range folders {
		name := strings.TrimPrefix(folder, "internal/")
		pkg, err := build.ImportDir(folder, 0)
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
