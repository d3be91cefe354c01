package surface

import (
	"cmp"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestSpecReference(t *testing.T) {
	root := specFields(t)
	section(t, "docs/reference/spec.md", "keys", reference(root, []string{"Key", "Type", "Default", "Meaning"}, func(f field) []string {
		if f.children != nil && !f.list && !strings.Contains(f.key, ".") {
			return nil // it has a table of its own
		}
		preset := strings.NewReplacer(`"`, "", ",", ", ").Replace(string(f.preset))
		return []string{code(f.key), typeName(f), code(preset), f.doc}
	}))
	promised(t, "api/spec.txt", fieldLines("", root, func(f field) string {
		if f.preset == nil {
			return ""
		}
		return " = " + string(f.preset)
	}))
}

func TestOutputReference(t *testing.T) {
	var lines []string
	for name, root := range map[string]field{"result.json": resultFields(t), "run.json": runFields(t)} {
		section(t, "docs/reference/outputs.md", name, reference(root, []string{"Field", "Type", "Meaning"}, func(f field) []string {
			return []string{code(f.key), typeName(f) + presence(f), f.doc}
		}))
		lines = append(lines, fieldLines(name+": ", root, presence)...)
	}
	for _, name := range warningCodes(t) {
		lines = append(lines, "warning: "+name)
	}
	for _, name := range metricNames(t) {
		lines = append(lines, "metric: "+name)
	}
	promised(t, "api/outputs.txt", lines)
}

func presence(f field) string {
	if f.optional {
		return ", optional"
	}
	return ""
}

// reference makes a table of the top level, and one for each object in it.
func reference(root field, heading []string, row func(field) []string) string {
	tableOf := func(fields []field) string {
		rows := [][]string{heading}
		for _, f := range fields {
			if cells := row(f); cells != nil {
				rows = append(rows, cells)
			}
		}
		return table(rows...)
	}
	text := tableOf(root.children)
	for _, f := range root.children {
		if f.children == nil {
			continue
		}
		text += "\n### " + code(f.key) + "\n\n"
		if row(f) == nil {
			text += f.doc + "\n\n"
		}
		text += tableOf(f.descendants())
	}
	return text
}

func typeName(f field) string {
	name := f.kind
	switch {
	case len(f.enum) > 0:
		last := len(f.enum) - 1
		name = code(strings.Join(f.enum[:last], "`, `")) + " or " + code(f.enum[last])
	case f.auto():
		name += " or `auto`"
	case f.path:
		name = "path"
	case f.list:
		name += "s"
	}
	if f.list {
		return "list of " + name
	}
	return name
}

// fieldLines gives each value of an enumeration its own line, so that one can be added.
func fieldLines(prefix string, root field, suffix func(field) string) (lines []string) {
	for _, f := range root.descendants() {
		for _, value := range f.enum {
			lines = append(lines, prefix+f.key+" may be "+value)
		}
		f.enum = nil
		lines = append(lines, prefix+f.key+" "+strings.ReplaceAll(typeName(f), "`", "")+suffix(f))
	}
	return lines
}

func warningCodes(t *testing.T) []string { return codesIn(t, "result.Warningf", "warn") }
func faultCodes(t *testing.T) []string   { return codesIn(t, "result.Faultf") }

// codesIn finds the calls of a function that takes a code, and of wrappers that pass one on to it.
func codesIn(t *testing.T, functions ...string) (codes []string) {
	for call := range nodes[*ast.CallExpr](t, "{cmd,pipeline}/**/*.go") {
		if !slices.Contains(functions, types.ExprString(call.Fun)) {
			continue
		}
		arg := types.ExprString(call.Args[0])
		if name, err := strconv.Unquote(arg); err == nil {
			codes = append(codes, name)
		} else if arg != "code" {
			t.Errorf("the warning %s needs a literal code, so that it can be found here", arg)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(codes)))
}

func metricNames(t *testing.T) (names []string) {
	constants := map[string]string{}
	for decl := range nodes[*ast.ValueSpec](t, "pipeline/metrics.go") {
		for i, value := range decl.Values {
			constants[decl.Names[i].Name] = types.ExprString(value)
		}
	}
	for call := range nodes[*ast.CallExpr](t, "pipeline/metrics.go") {
		if types.ExprString(call.Fun) == "m.set" {
			name := types.ExprString(call.Args[0])
			names = append(names, strings.ReplaceAll(constants["metricPrefix"]+cmp.Or(constants[name], name), `"`, ""))
		}
	}
	return names
}

var firstCell = regexp.MustCompile("(?m)^\\| `([a-zA-Z0-9_]+)`")

// documented checks that the table under a heading has a row for each name, and no others.
func documented(t *testing.T, page, heading string, names []string) {
	t.Helper()
	_, text, _ := strings.Cut(read(t, page), "\n## "+heading+"\n")
	text, _, _ = strings.Cut(text, "\n## ")
	var listed []string
	for _, match := range firstCell.FindAllStringSubmatch(text, -1) {
		listed = append(listed, match[1])
	}
	stale, _ := reconcile(listed, names)
	missing, _ := reconcile(names, listed)
	if len(names) == 0 || len(stale)+len(missing) > 0 {
		t.Errorf("%s, under %q: add rows for %q and remove those for %q", page, heading, missing, stale)
	}
}

func TestEveryWarningIsDocumented(t *testing.T) {
	documented(t, "docs/reference/warnings.md", "Codes", warningCodes(t))
}

func TestEveryFaultIsDocumented(t *testing.T) {
	documented(t, "docs/health.md", "Faults", faultCodes(t))
}

func TestEveryMetricIsDocumented(t *testing.T) {
	documented(t, "docs/reference/metrics.md", "Audits", metricNames(t))
}
