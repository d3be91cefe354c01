package columnar

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// Annotate adds to the fields of a Parquet or Arrow file what Hugging Face and
// pandas say in its schema's metadata. Notes that make no sense are ignored.
func Annotate(fields []Field, metadata func(key string) string) []Field {
	nameClasses(fields, metadata("huggingface"))
	return markIndex(fields, metadata("pandas"))
}

// nameClasses gives each ClassLabel field the names of its classes.
func nameClasses(fields []Field, description string) {
	var described struct {
		Info struct{ Features map[string]json.RawMessage }
	}
	if json.Unmarshal([]byte(description), &described) != nil {
		return
	}
	for i, f := range fields {
		var feature struct {
			Names   []string
			Feature struct{ Names []string } // of a list's items
		}
		if json.Unmarshal(described.Info.Features[f.Name], &feature) == nil {
			fields[i].Classes = slices.Concat(feature.Names, feature.Feature.Names)
		}
	}
}

// FirstIndex is the column in which pandas stores an index that has no name, or
// whose name another column has.
const FirstIndex = "__index_level_0__"

// markIndex sets [Field.Index] if the frame had one index, with a name. pandas
// stores no column for a RangeIndex, so that is appended as a computed field.
func markIndex(fields []Field, description string) []Field {
	var frame struct {
		Indexes []json.RawMessage `json:"index_columns"` // each a column's name, or a range
		Columns []struct {
			Name   string
			Stored string `json:"field_name"`
		}
	}
	if json.Unmarshal([]byte(description), &frame) != nil || len(frame.Indexes) != 1 {
		return fields
	}
	find := func(name string) int { return slices.IndexFunc(fields, func(f Field) bool { return f.Name == name }) }

	var r rangeIndex
	if json.Unmarshal(frame.Indexes[0], &r) == nil && r.Step != 0 && isGiven(r.Name) {
		f := Field{Name: r.Name, Kind: KindNumber, Index: r.Name, Computed: &Computed{r.cell, r.rows()}}
		if find(r.Name) >= 0 {
			f.Name = FirstIndex
		}
		return append(fields, f)
	}
	var stored string
	if json.Unmarshal(frame.Indexes[0], &stored) == nil && find(stored) >= 0 {
		for _, c := range frame.Columns {
			if c.Stored == stored && isGiven(c.Name) {
				fields[find(stored)].Index = c.Name
			}
		}
	}
	return fields
}

// isGiven tells a user's name from none, and from one such as Dask's __null_dask_index__.
func isGiven(name string) bool {
	return name != "" && (!strings.HasPrefix(name, "__") || !strings.HasSuffix(name, "__"))
}

// A rangeIndex holds the numbers of Python's range(start, stop, step).
type rangeIndex struct {
	Name              string
	Start, Stop, Step int64
}

func (r rangeIndex) cell(row int64) string { return strconv.FormatInt(r.Start+row*r.Step, 10) }

func (r rangeIndex) rows() int64 {
	span := r.Stop - r.Start
	if span%r.Step != 0 {
		span += r.Step
	}
	return max(span/r.Step, 0)
}
