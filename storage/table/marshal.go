package table

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"

	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
)

// encodingVersion changes whenever the types below, or those in them, do.
const encodingVersion = 5

type encodedTable struct {
	Version                  int
	Options                  Options
	Schema                   Schema
	Sources                  []encodedSource // the data, then any metadata
	Vector, Columns, Texts   []encodedBinding
	Keys                     []encodedBinding
	ID, Label                encodedBinding
	PreviewText, PreviewData encodedBinding
}

type encodedSource struct {
	Location, Root, AbsoluteRoot string
	First                        string
	Hints                        format.Hints
	HeaderSize                   int64
	Parts                        []encodedPart
}

type encodedPart struct {
	Object storage.Object
	Layout format.Layout
}

type encodedBinding struct {
	Source  int // counted from 1; 0 if there is no such column
	Request columnar.Request
}

// MarshalBinary encodes the table for another process of the same version: its
// files' absolute locations, sizes, versions and rows, and the choice of columns.
// It holds no credentials.
func (t *Table) MarshalBinary() ([]byte, error) {
	numbers := map[*source]int{}
	e := encodedTable{Version: encodingVersion, Options: t.options, Schema: t.schema}
	for i, s := range t.sources() {
		numbers[s] = i + 1
		absolute, err := storage.Abs(s.parts[0].store.Location(""))
		if err != nil {
			return nil, err
		}
		encoded := encodedSource{Location: s.location, Root: s.parts[0].root, AbsoluteRoot: absolute, First: s.first, Hints: s.hints, HeaderSize: s.headerSize}
		for _, p := range s.parts {
			encoded.Parts = append(encoded.Parts, encodedPart{p.Object, p.Layout})
		}
		e.Sources = append(e.Sources, encoded)
	}
	encode := func(b binding) encodedBinding {
		return encodedBinding{numbers[b.source], b.Request}
	}
	e.Vector, e.Columns, e.Texts = convert(t.vector, encode), convert(t.columns, encode), convert(t.texts, encode)
	e.Keys = convert(t.keys, encode)
	e.ID, e.Label, e.PreviewText, e.PreviewData = encode(t.id), encode(t.label), encode(t.previewText), encode(t.previewBytes)
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(e)
	return out.Bytes(), err
}

// UnmarshalBinary decodes what MarshalBinary encoded, without I/O. Errors still
// name the files as the location given to Open did.
func (t *Table) UnmarshalBinary(data []byte) error {
	var e encodedTable
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&e); err != nil {
		return fmt.Errorf("table: decoding: %w", err)
	}
	if e.Version != encodingVersion || len(e.Sources) < 1 || len(e.Sources) > 2 {
		return errors.New("table: it was encoded by another version")
	}
	var sources [3]*source
	for i, encoded := range e.Sources {
		store, err := storage.New(encoded.AbsoluteRoot)
		if err != nil {
			return err
		}
		parts := convert(encoded.Parts, func(p encodedPart) *part {
			return &part{Object: p.Object, Layout: p.Layout, store: store, root: encoded.Root}
		})
		sources[i+1] = &source{location: encoded.Location, parts: parts, first: encoded.First, hints: encoded.Hints, headerSize: encoded.HeaderSize}
		sources[i+1].number()
	}
	decode := func(b encodedBinding) binding {
		return binding{sources[uint(b.Source)%3], b.Request}
	}
	*t = Table{
		options: e.Options, schema: e.Schema, data: sources[1], metadata: sources[2],
		vector: convert(e.Vector, decode), columns: convert(e.Columns, decode), texts: convert(e.Texts, decode), keys: convert(e.Keys, decode),
		id: decode(e.ID), label: decode(e.Label), previewText: decode(e.PreviewText), previewBytes: decode(e.PreviewData),
	}
	t.setAgreement()
	return nil
}

// convert returns f of each value, or nil if there are none.
func convert[T, U any](values []T, f func(T) U) (converted []U) {
	for _, value := range values {
		converted = append(converted, f(value))
	}
	return converted
}
