package table_test

import (
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	. "github.com/embaudit/embaudit/storage/table"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

func TestListsOfLabelsBecomeText(t *testing.T) {
	type numbers struct {
		V      []float32 `parquet:"v,list"`
		Labels []int64   `parquet:"labels,list"`
	}
	type names struct {
		V      []float32 `parquet:"v,list"`
		Labels []string  `parquet:"labels,list"`
	}
	type tokens struct {
		V      []float32 `parquet:"embedding,list"`
		IDs    []int64   `parquet:"input_ids,list"`
		Labels []int64   `parquet:"labels,list"`
	}
	v := []float32{1, 2}
	fields := func(item arrow.DataType) []arrow.Field {
		return []arrow.Field{{Name: "v", Type: arrow.ListOf(arrow.PrimitiveTypes.Float32)}, {Name: "labels", Type: arrow.ListOf(item), Nullable: true}}
	}
	for name, c := range map[string]struct {
		data string
		want []string
	}{
		"numbers.parquet": {ParquetOf([]numbers{{v, []int64{6, 9}}, {v, []int64{}}, {v, []int64{4}}}), []string{"[6,9]", "[]", "[4]"}},
		"names.parquet":   {ParquetOf([]names{{v, []string{"a, b", `<"c">`}}, {v, []string{"007"}}}), []string{`["a, b","<\"c\">"]`, `["007"]`}},
		"tokens.parquet":  {ParquetOf([]tokens{{v, []int64{1, 2, 3}, []int64{2, 3, 4}}}), nil},
		"numbers.arrow":   {ArrowOf(fields(arrow.PrimitiveTypes.Int8), []string{`[{"v":[1,2],"labels":[6,9]},{"v":[1,2],"labels":null},{"v":[1,2],"labels":[]}]`}), []string{"[6,9]", "", "[]"}},
		"names.arrow":     {ArrowOf(fields(arrow.BinaryTypes.String), []string{`[{"v":[1,2],"labels":["a",null,"b"]},{"v":[1,2],"labels":["c"]}]`}), []string{`["a","b"]`, `["c"]`}},
		"names.jsonl":     {`{"v":[1,2],"labels":["a","b"]}` + "\n" + `{"v":[1,2],"labels":[]}`, []string{`["a","b"]`, "[]"}},
		"numbers.csv":     {"x0,x1,labels\n1,2,\"[6, 9]\"\n3,4,[4]\n", []string{"[6, 9]", "[4]"}},
	} {
		Same(t, name, MustLoad(t, Save(t, name, c.data), Options{}).Label, c.want)
	}
}
