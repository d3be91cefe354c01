package surface

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
)

const module = "github.com/embaudit/embaudit/"

func TestGoAPI(t *testing.T) {
	// Go reuses a test's result unless a file that the test itself opened has changed.
	for range nodes[*ast.File](t, "{engine,pipeline,storage}/**/*.go") {
		continue
	}
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}",
		"./engine/...", "./pipeline/...", "./storage/...")
	list.Dir, list.Stderr = testenv.Root(), t.Output()
	out, err := list.Output()
	must(t, err)
	exports := map[string]string{}
	for line := range strings.Lines(string(out)) {
		name, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[name] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(name string) (io.ReadCloser, error) { return os.Open(exports[name]) })

	var lines []string
	for _, name := range slices.Sorted(maps.Keys(exports)) {
		if public(name) {
			pkg, err := compiled.Import(name)
			must(t, err)
			lines = append(lines, exported(t, pkg)...)
		}
	}
	promised(t, "api/go.txt", lines)
}

func public(name string) bool {
	return strings.HasPrefix(name, module) && !slices.Contains(strings.Split(name, "/"), "internal")
}

// exported describes each exported name of a package on one line.
func exported(t *testing.T, pkg *types.Package) (lines []string) {
	qualifier := func(other *types.Package) string {
		if top, _, _ := strings.Cut(other.Path(), "/"); strings.Contains(top, ".") && !public(other.Path()) {
			t.Errorf("%s exports a type of %s, which is internal or another project's", pkg.Path(), other.Path())
		}
		if other == pkg {
			return ""
		}
		return path.Base(other.Path())
	}
	show := func(typ types.Type) string { return types.TypeString(unnamed(typ), qualifier) }
	add := func(format string, args ...any) {
		lines = append(lines, strings.TrimPrefix(pkg.Path(), module)+": "+fmt.Sprintf(format, args...))
	}
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			if add("const %s %s", name, show(object.Type())); object.Val().Kind() == constant.String {
				add("const %s = %s", name, object.Val().ExactString())
			}
		case *types.Var:
			add("var %s %s", name, show(object.Type()))
		case *types.Func:
			add("func %s%s", name, strings.TrimPrefix(show(object.Type()), "func"))
		case *types.TypeName:
			if s, ok := object.Type().Underlying().(*types.Struct); ok {
				add("type %s struct", name)
				for f := range s.Fields() {
					if f.Exported() {
						add("type %s struct, %s %s", name, f.Name(), show(f.Type()))
					}
				}
			} else {
				add("type %s %s", name, show(object.Type().Underlying()))
			}
			onValue := types.NewMethodSet(object.Type())
			for m := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
				receiver := name
				if onValue.Lookup(pkg, m.Obj().Name()) == nil {
					receiver = "*" + name
				}
				if m.Obj().Exported() {
					add("method (%s) %s%s", receiver, m.Obj().Name(), strings.TrimPrefix(show(m.Type()), "func"))
				}
			}
		}
	}
	return lines
}

// unnamed drops the names of a function's parameters, which no caller depends on.
func unnamed(typ types.Type) types.Type {
	f, ok := typ.(*types.Signature)
	if !ok || f.TypeParams() != nil {
		return typ
	}
	strip := func(tuple *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range tuple.Variables() {
			vars = append(vars, types.NewParam(token.NoPos, nil, "", unnamed(v.Type())))
		}
		return types.NewTuple(vars...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(f.Params()), strip(f.Results()), f.Variadic())
}
