package parquet

import (
	"errors"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// A parquetLeaf is a column as Parquet stores it.
type parquetLeaf struct {
	index    int // among a row group's chunks
	physical spec.Type
	scalar   columnar.Scalar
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
	if len(elements) > 4*refusal.MaxColumns {
		return refusal.TooManyColumns()
	}
	root := elements[0]
	elements = elements[1:]

	var visit func(parent string, leaf parquetLeaf, depth int, inList, records bool) error
	visit = func(name string, leaf parquetLeaf, depth int, inList, records bool) error {
		if len(elements) == 0 || depth > refusal.MaxNesting {
			return errors.New("its schema is not a tree")
		}
		e := elements[0]
		elements = elements[1:]
		if !inList && depth > 0 {
			name += "." + e.Name
		} else if !inList {
			name = e.Name
		}
		if e.RepetitionType.V != spec.Required {
			leaf.maxDefinition++
		}
		if e.RepetitionType.V == spec.Repeated {
			if leaf.maxRepetition++; leaf.maxRepetition == 1 {
				leaf.listDefinition = leaf.maxDefinition
			}
		}
		if e.NumChildren.V == 0 && e.Type.Valid {
			leaf.index, leaf.physical, leaf.scalar = len(p.leaves), e.Type.V, parquetScalar(e)
			f := leaf.scalar.Field(name, leaf.maxRepetition > 0)
			if leaf.maxRepetition > 1 {
				f.Shape, f.List = columnar.NestedLists, false
			}
			if records {
				f.Kind, f.List = columnar.KindOther, false
			}
			p.leaves, p.columns = append(p.leaves, leaf), append(p.columns, f)
			return nil
		}
		_, isList := e.LogicalType.Value.(*spec.ListType)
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
	if len(p.columns) > refusal.MaxColumns {
		return refusal.TooManyColumns()
	}
	p.foldSparkVectors()
	p.columns = columnar.Annotate(p.columns, p.footer.metadata)
	return nil
}

// foldSparkVectors makes one field of each struct that Spark ML calls a vector.
func (p *parquetFile) foldSparkVectors() {
	for i := 0; i+4 <= len(p.columns); i++ {
		name, ok := strings.CutSuffix(p.columns[i].Name, ".type")
		if !ok || !slices.Equal(columnar.NamesOf(p.columns[i+1:i+4]), []string{name + ".size", name + ".indices", name + ".values"}) {
			continue
		}
		p.columns[i+3].Name, p.leaves[i+3].density = name, new(p.leaves[i])
		p.columns, p.leaves = slices.Delete(p.columns, i, i+3), slices.Delete(p.leaves, i, i+3)
	}
}

func parquetScalar(e spec.SchemaElement) columnar.Scalar {
	var s columnar.Scalar
	switch e.Type.V {
	case spec.Boolean:
		s = columnar.BoolType
	case spec.Int32:
		s = columnar.Scalar{Class: columnar.ClassInt, Size: 4}
	case spec.Int64:
		s = columnar.Scalar{Class: columnar.ClassInt, Size: 8}
	case spec.Float:
		return columnar.Float32Type
	case spec.Double:
		return columnar.Float64Type
	case spec.ByteArray:
		s = columnar.Scalar{Class: columnar.ClassBinary}
	case spec.FixedLenByteArray:
		if e.TypeLength.V <= 0 {
			return columnar.Scalar{}
		}
		s = columnar.Scalar{Class: columnar.ClassBinary, Size: int(e.TypeLength.V)}
	default:
		return columnar.Scalar{}
	}
	switch e.LogicalType.Value.(type) {
	case *spec.Float16Type:
		if s.Size == 2 {
			s.Class = columnar.ClassFloat
		}
	case *spec.UUIDType:
		if s.Size == 16 {
			s.Class = columnar.ClassUUID
		}
	case *spec.StringType:
		s.Class = columnar.ClassString
	case *spec.TimestampType, *spec.TimeType:
		s.Class = columnar.ClassOther
	}
	if !e.ConvertedType.Valid {
		return s
	}
	switch e.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum, deprecated.Json:
		s.Class = columnar.ClassString
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		s.Class = columnar.ClassUint
	case deprecated.Date:
		s.Class = columnar.ClassDate
	case deprecated.Decimal:
		s = columnar.DecimalType(s.Size, int(e.Scale.V), s.Class == columnar.ClassBinary)
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
	default:
		s.Class = columnar.ClassOther
	}
	return s
}
