package spec

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

const nullTag = "!!null"

// A setting is one place in a Spec.
type setting struct {
	key    string
	value  reflect.Value
	preset reflect.Value // the default
	tag    reflect.StructTag
}

func (s setting) name() string { return s.key[strings.LastIndex(s.key, ".")+1:] }

// children lists the settings in a section.
func (s setting) children() []setting {
	if s.value.Kind() != reflect.Struct {
		return nil
	}
	var list []setting
	for i := range s.value.NumField() {
		tag := s.value.Type().Field(i).Tag
		if name, _, _ := strings.Cut(tag.Get("json"), ","); name != "-" {
			list = append(list, setting{s.child(name), s.value.Field(i), s.preset.Field(i), tag})
		}
	}
	return list
}

func (s setting) child(name string) string { return strings.TrimPrefix(s.key+"."+name, ".") }

func (s setting) item(i int) setting {
	item := s.value.Index(i)
	return setting{fmt.Sprintf("%s[%d]", s.key, i), item, reflect.Zero(item.Type()), s.tag}
}

func (s setting) descendants() []setting {
	list := s.children()
	for _, child := range s.children() {
		list = append(list, child.descendants()...)
	}
	return list
}

// A decoder lays YAML over a Spec. Unlike the library's own, it names the key
// at fault, suggests the right one, and does not round 1.5 to 1.
type decoder struct{ file, dir string }

func (d decoder) decode(node *yaml.Node, s setting) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.ShortTag() == nullTag {
		s.value.Set(s.preset)
		return nil
	}
	if s.value.Kind() == reflect.Struct && s.value.FieldByName("Skip").IsValid() { // a section that true or false may stand for
		if on := true; node.Kind == yaml.MappingNode || node.Decode(&on) == nil {
			s.value.FieldByName("Skip").SetBool(!on)
			if node.Kind != yaml.MappingNode {
				return nil
			}
		}
	}
	switch s.value.Kind() {
	case reflect.Struct:
		return d.section(node, s)
	case reflect.Slice:
		return d.list(node, s)
	case reflect.Pointer:
		s.value.Set(reflect.New(s.value.Type().Elem()))
		s.value = s.value.Elem()
	}
	if node.Kind != yaml.ScalarNode {
		if d.file == "" { // a shell removes one pair of quotes
			return d.errorf(node, s.key, `takes one value; put text that starts with { or [ in quotes twice, as in --set '%s="[text]"'`, s.key)
		}
		return d.errorf(node, s.key, "takes one value; put text that contains { or [ in quotes")
	}
	if want := d.scalar(node, s); want != "" {
		return d.errorf(node, s.key, "%q is not %s", node.Value, want)
	}
	return nil
}

func (d decoder) section(node *yaml.Node, s setting) error {
	children := s.children()
	if node.Kind != yaml.MappingNode {
		return d.errorf(node, s.key, "expected keys such as `%s: ...`, not %.40q", children[0].name(), cmp.Or(node.Value, "a list"))
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := s.child(pair[0].Value)
		i := slices.IndexFunc(children, func(c setting) bool { return c.key == key })
		switch {
		case i < 0:
			return d.errorf(pair[0], "", "unknown key %q; the nearest known one is %s", key, nearest(pair[0].Value, children))
		case seen[key]:
			return d.errorf(pair[0], key, "is given twice")
		}
		seen[key] = true
		if err := d.decode(pair[1], children[i]); err != nil {
			return err
		}
	}
	return nil
}

// nearest prefers a key that is spelt right but stands in the wrong section.
func nearest(name string, siblings []setting) string {
	name = strings.ToLower(name)
	root := reflect.ValueOf(Default()).Elem()
	for _, s := range slices.Concat(siblings, setting{value: root, preset: root}.descendants()) {
		if name == s.name() || name == s.key {
			return s.key
		}
	}
	distance := func(s setting) int { return levenshtein.ComputeDistance(name, s.name()) }
	return slices.MinFunc(siblings, func(a, b setting) int { return cmp.Compare(distance(a), distance(b)) }).key
}

func (d decoder) list(node *yaml.Node, s setting) error {
	if node.Kind != yaml.SequenceNode {
		return d.errorf(node, s.key, "expected a list, such as [a, b]")
	}
	s.value.Set(reflect.MakeSlice(s.value.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		if item.ShortTag() == nullTag {
			return d.errorf(item, s.item(i).key, "is empty; put text such as null in quotes")
		}
		if err := d.decode(item, s.item(i)); err != nil {
			return err
		}
	}
	return nil
}

// scalar stores the node's value, or says what was wanted instead.
func (d decoder) scalar(node *yaml.Node, s setting) (want string) {
	text := node.Value
	switch s.value.Interface().(type) {
	case string:
		if d.dir != "" && s.isLocalPath(text) && !filepath.IsAbs(text) {
			text = filepath.Join(d.dir, text)
		}
		s.value.SetString(text)
		return ""
	case bool:
		if node.Decode(s.value.Addr().Interface()) != nil {
			return "true or false"
		}
		return ""
	case AutoInt, AutoFloat:
		if text == auto {
			s.value.SetZero()
			return ""
		}
		if want := setNumber(s.value, text); want != "" {
			return "auto or " + want
		}
		if s.value.IsZero() {
			return "auto or a number above 0"
		}
		return ""
	}
	return setNumber(s.value, text)
}

func setNumber(v reflect.Value, text string) (want string) {
	text = strings.ReplaceAll(text, "_", "")
	if v.CanInt() {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return "a whole number such as 2000"
		}
		v.SetInt(n)
		return ""
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return "a number such as 0.05"
	}
	v.SetFloat(x)
	return ""
}

func (d decoder) errorf(node *yaml.Node, key, format string, args ...any) error {
	err := errorf(key, format, args...)
	if d.file != "" {
		err.Source = fmt.Sprintf("%s:%d", d.file, node.Line)
	}
	return err
}
