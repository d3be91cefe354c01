package task

import (
	"encoding"
	"encoding/gob"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// described has every type that crosses the queue, by what it is for.
var described = map[string]reflect.Type{}

func describe[T any](purpose string) { described[purpose] = reflect.TypeFor[T]() }

// Stored declares a type that tasks read from scratch by some other means than
// a [Ref] in their input, so that [Schema] covers it.
func Stored[T any](name string) bool {
	describe[T]("stored " + name)
	return true
}

func (Ref[T]) target() reflect.Type { return reflect.TypeFor[T]() }

// Schema spells out the shape of every payload, output and fault, and of all
// that they refer to. Two builds can work together only if theirs are equal.
func Schema() string {
	var text strings.Builder
	for _, purpose := range slices.Sorted(maps.Keys(described)) {
		fmt.Fprintf(&text, "%s: %s\n", purpose, shape(described[purpose], nil))
	}
	return text.String()
}

// shape leaves out the names of types and the unexported fields, as gob does.
func shape(t reflect.Type, within []reflect.Type) string {
	if slices.Contains(within, t) {
		return "..."
	}
	within = append(within, t)
	prefix := ""
	switch v := reflect.New(t).Interface().(type) {
	case interface{ target() reflect.Type }:
		return "ref " + shape(v.target(), within)
	case encoding.BinaryMarshaler, gob.GobEncoder:
		prefix = t.String() + " "
	}
	switch t.Kind() {
	case reflect.Pointer:
		return shape(t.Elem(), within)
	case reflect.Slice:
		return "[]" + shape(t.Elem(), within)
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), shape(t.Elem(), within))
	case reflect.Map:
		return "map[" + shape(t.Key(), within) + "]" + shape(t.Elem(), within)
	case reflect.Struct:
		var fields []string
		for f := range t.Fields() {
			if f.IsExported() {
				fields = append(fields, f.Name+" "+shape(f.Type, within))
			}
		}
		return prefix + "{" + strings.Join(fields, ", ") + "}"
	}
	return prefix + t.Kind().String()
}
