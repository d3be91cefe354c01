package surface

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"iter"
	"os"
	"path"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// nodes yields the syntax nodes of one type in the files that match a pattern, tests aside.
func nodes[T ast.Node](t *testing.T, pattern string) iter.Seq[T] {
	return func(yield func(T) bool) {
		names, err := doublestar.Glob(os.DirFS(testenv.Root()), pattern)
		must(t, err)
		for _, name := range names {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), inRepo(name), nil, parser.ParseComments|parser.SkipObjectResolution)
			must(t, err)
			for node := range ast.Preorder(file) {
				if node, ok := node.(T); ok && !yield(node) {
					return
				}
			}
		}
	}
}

// A field is one place in a JSON or YAML document.
type field struct {
	key      string // such as "summary.prototypes[].row"
	doc      string
	kind     string // a JSON type; of the items, for a list
	goType   reflect.Type
	list     bool
	optional bool
	path     bool
	enum     []string
	preset   json.RawMessage // the spec's default, if it can be written down
	children []field
}

func (f field) name() string { return f.key[strings.LastIndex(f.key, ".")+1:] }

func (f field) descendants() (all []field) {
	for _, child := range f.children {
		all = append(append(all, child), child.descendants()...)
	}
	return all
}

func (f field) auto() bool {
	return f.goType == reflect.TypeFor[spec.AutoInt]() || f.goType == reflect.TypeFor[spec.AutoFloat]()
}

func specFields(t *testing.T) field   { return describe(t, spec.Default()) }
func resultFields(t *testing.T) field { return describe(t, new(result.Result)) }
func runFields(t *testing.T) field    { return describe(t, new(result.Run)) }

// describe joins a struct's types and tags with the comments in its package's source.
func describe(t *testing.T, document any) field {
	v := reflect.ValueOf(document).Elem()
	d := describer{t, map[string]string{}}
	for decl := range nodes[*ast.TypeSpec](t, "pipeline/"+path.Base(v.Type().PkgPath())+"/*.go") {
		if s, ok := decl.Type.(*ast.StructType); ok {
			for _, f := range s.Fields.List {
				for _, name := range f.Names {
					d.comments[decl.Name.Name+"."+name.Name] = strings.Join(strings.Fields(f.Doc.Text()), " ")
				}
			}
		}
	}
	return d.value(field{}, v)
}

type describer struct {
	t        *testing.T
	comments map[string]string // by "Type.Field"
}

func (d describer) value(f field, v reflect.Value) field {
	switch f.goType = v.Type(); {
	case f.goType == reflect.TypeFor[json.RawMessage]():
		f.kind = "object"
	case f.goType == reflect.TypeFor[time.Time](), v.Kind() == reflect.String:
		f.kind = "string"
	case v.Kind() == reflect.Bool:
		f.kind = "boolean"
	case v.CanInt():
		f.kind = "integer"
	case v.CanFloat():
		f.kind = "number"
	case v.Kind() == reflect.Pointer:
		return d.value(f, reflect.Zero(f.goType.Elem()))
	case v.Kind() == reflect.Slice && !f.list:
		f.list = true
		return d.value(f, reflect.Zero(f.goType.Elem()))
	case v.Kind() == reflect.Struct:
		prefix := f.key
		if f.list {
			prefix += "[]"
		}
		f.kind, f.preset, f.children = "object", nil, d.children(prefix, v)
	default:
		d.t.Fatalf("%s: no description for a %v", f.key, f.goType)
	}
	return f
}

func (d describer) children(prefix string, v reflect.Value) (children []field) {
	for member, value := range v.Fields() {
		name, options, _ := strings.Cut(member.Tag.Get("json"), ",")
		if member.Anonymous {
			children = append(children, d.children(prefix, value)...)
		}
		if member.Anonymous || name == "-" {
			continue
		}
		f := field{
			key:      strings.TrimPrefix(prefix+"."+name, "."),
			doc:      d.comments[v.Type().Name()+"."+member.Name],
			optional: options != "",
			path:     member.Tag.Get("spec") == "path",
			enum:     strings.FieldsFunc(member.Tag.Get("enum"), func(r rune) bool { return r == ',' }),
		}
		if name == "" || !strings.HasSuffix(f.doc, ".") {
			d.t.Errorf("%v.%s needs a json tag, and a comment in whole sentences", v.Type(), member.Name)
		}
		if !value.IsZero() || !f.optional && value.Kind() != reflect.String {
			var err error
			f.preset, err = json.Marshal(value.Interface())
			must(d.t, err)
		}
		children = append(children, d.value(f, value))
	}
	return children
}
