package table

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// A parquetLeaf is a column as Parquet stores it.
type parquetLeaf struct {
	index    int // among a row group's chunks
	physical format.Type
	scalar   scalar
	// A value is present at the highest definition level. At listDefinition its
	// list has an element, one below that the list is empty, and lower it is null.
	maxDefinition, listDefinition, maxRepetition byte
	density                                      *parquetLeaf // of a Spark vector: 1 in dense rows
}

// readSchema turns the tree of the schema into a field for each leaf. Members
// of structs get dotted names.
func (p *parquetFile) readSchema() error {
	elements := p.footer.Schema
	if len(elements) == 0 {
		return errors.New("it has no schema")
	}
	if len(elements) > 4*maxColumns {
		return tooManyColumns()
	}
	root := elements[0]
	elements = elements[1:]

	var visit func(parent string, leaf parquetLeaf, depth int, inList, records bool) error
	visit = func(name string, leaf parquetLeaf, depth int, inList, records bool) error {
		if len(elements) == 0 || depth > maxNesting {
			return errors.New("its schema is not a tree")
		}
		e := elements[0]
		elements = elements[1:]
		if !inList && depth > 0 {
			name += "." + e.Name
		} else if !inList {
			name = e.Name
		}
		if e.RepetitionType.V != format.Required {
			leaf.maxDefinition++
		}
		if e.RepetitionType.V == format.Repeated {
			if leaf.maxRepetition++; leaf.maxRepetition == 1 {
				leaf.listDefinition = leaf.maxDefinition
			}
		}
		if e.NumChildren.V == 0 && e.Type.Valid {
			leaf.index, leaf.physical, leaf.scalar = len(p.leaves), e.Type.V, parquetScalar(e)
			f := leaf.scalar.field(name, leaf.maxRepetition > 0)
			if records {
				f.kind = kindOther
			}
			p.leaves, p.columns = append(p.leaves, leaf), append(p.columns, f)
			return nil
		}
		_, isList := e.LogicalType.Value.(*format.ListType)
		inList = inList || isList || e.ConvertedType.Valid && e.ConvertedType.V == deprecated.List
		for range e.NumChildren.V {
			if err := visit(name, leaf, depth+1, inList, records || leaf.maxRepetition > 0 && e.NumChildren.V > 1); err != nil {
				return err
			}
		}
		return nil
	}
	for range root.NumChildren.V {
		if err := visit("", parquetLeaf{}, 0, false, false); err != nil {
			return err
		}
	}
	if len(p.columns) > maxColumns {
		return tooManyColumns()
	}
	p.foldSparkVectors()
	for _, pair := range p.footer.Metadata {
		if pair.Key == huggingFaceKey {
			nameHuggingFaceClasses(p.columns, pair.Value)
		}
	}
	return nil
}

func tooManyColumns() *Error {
	return refuse("the file has more than %d columns, which is the limit", maxColumns).advise("each row should hold one embedding")
}

// foldSparkVectors makes one field of each struct that Spark ML calls a vector.
func (p *parquetFile) foldSparkVectors() {
	for i := 0; i+4 <= len(p.columns); i++ {
		name, ok := strings.CutSuffix(p.columns[i].name, ".type")
		if !ok || !slices.Equal(namesOf(p.columns[i+1:i+4]), []string{name + ".size", name + ".indices", name + ".values"}) {
			continue
		}
		p.columns[i+3].name, p.leaves[i+3].density = name, new(p.leaves[i])
		p.columns, p.leaves = slices.Delete(p.columns, i, i+3), slices.Delete(p.leaves, i, i+3)
	}
}

func parquetScalar(e format.SchemaElement) scalar {
	var s scalar
	switch e.Type.V {
	case format.Boolean:
		s = boolType
	case format.Int32:
		s = scalar{class: classInt, size: 4}
	case format.Int64:
		s = scalar{class: classInt, size: 8}
	case format.Float:
		return float32Type
	case format.Double:
		return float64Type
	case format.ByteArray:
		s = scalar{class: classBinary}
	case format.FixedLenByteArray:
		if e.TypeLength.V <= 0 {
			return scalar{}
		}
		s = scalar{class: classBinary, size: int(e.TypeLength.V)}
	default:
		return scalar{}
	}
	switch e.LogicalType.Value.(type) {
	case *format.Float16Type:
		if s.size == 2 {
			s.class = classFloat
		}
	case *format.UUIDType:
		if s.size == 16 {
			s.class = classUUID
		}
	case *format.StringType:
		s.class = classString
	case *format.TimestampType, *format.TimeType:
		s.class = classOther
	}
	if !e.ConvertedType.Valid {
		return s
	}
	switch e.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum, deprecated.Json:
		s.class = classString
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		s.class = classUint
	case deprecated.Date:
		s.class = classDate
	case deprecated.Decimal:
		s = decimalType(s.size, int(e.Scale.V), s.class == classBinary)
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
	default:
		s.class = classOther
	}
	return s
}

// huggingFaceKey is where the datasets library describes a schema's features.
const huggingFaceKey = "huggingface"

// nameHuggingFaceClasses gives each ClassLabel field the names of its classes.
func nameHuggingFaceClasses(fields []field, description string) {
	var described struct {
		Info struct{ Features map[string]json.RawMessage }
	}
	if json.Unmarshal([]byte(description), &described) != nil {
		return
	}
	for i, f := range fields {
		var feature struct {
			Type  string `json:"_type"`
			Names []string
		}
		if json.Unmarshal(described.Info.Features[f.name], &feature) == nil && feature.Type == "ClassLabel" {
			fields[i].classes = feature.Names
		}
	}
}
