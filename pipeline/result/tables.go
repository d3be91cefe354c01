package result

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// Tables returns the prototypes, criticisms and verdicts as CSV and Parquet
// files, by file name. A part of the audit that did not run has a table with
// no rows.
//
// In the CSV files, text that a spreadsheet would run as a formula has an
// apostrophe before it. The Parquet files have it unchanged. A list is JSON in CSV.
func (r *Result) Tables() (map[string][]byte, error) {
	summary := r.Summary
	if summary == nil {
		summary = new(Summary)
	}
	files := map[string][]byte{}
	for name, rows := range map[string]any{
		"prototypes": summary.Prototypes,
		"criticisms": summary.Criticisms,
		"importance": r.Importance,
	} {
		var err error
		if files[name+".csv"], err = toCSV(reflect.ValueOf(rows)); err != nil {
			return nil, fmt.Errorf("%s.csv: %w", name, err)
		}
		if files[name+".parquet"], err = toParquet(reflect.ValueOf(rows)); err != nil {
			return nil, fmt.Errorf("%s.parquet: %w", name, err)
		}
	}
	return files, nil
}

// column gives a field the name that it has in result.json.
func column(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return name
}

func toCSV(rows reflect.Value) ([]byte, error) {
	records := make([][]string, 1+rows.Len())
	for f := range rows.Type().Elem().Fields() {
		records[0] = append(records[0], column(f))
		for i := range rows.Len() {
			records[1+i] = append(records[1+i], cell(rows.Index(i).FieldByIndex(f.Index)))
		}
	}
	var buf bytes.Buffer
	err := csv.NewWriter(&buf).WriteAll(records)
	return buf.Bytes(), err
}

func cell(v reflect.Value) string {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Invalid:
		return ""
	case reflect.String:
		return inert(v.String())
	case reflect.Slice:
		if v.Len() == 0 {
			return ""
		}
		list, _ := json.Marshal(v.Interface()) // of strings, so it cannot fail
		return string(list)
	default:
		return fmt.Sprint(v)
	}
}

// inert keeps a spreadsheet from running text. A whole number such as the
// label -1 cannot run, so it stays as it is.
func inert(text string) string {
	visible := strings.TrimLeft(text, " \t\r\n")
	if visible == "" || !strings.ContainsRune("=+-@", rune(visible[0])) {
		return text
	}
	if visible[0] == '-' && strings.Trim(visible[1:], "0123456789") == "" {
		return text
	}
	return "'" + text
}

func toParquet(rows reflect.Value) ([]byte, error) {
	options := []parquet.SchemaOption{}
	for f := range rows.Type().Elem().Fields() {
		tag := column(f)
		if f.Type.Kind() == reflect.Slice {
			tag += ",list"
		}
		options = append(options, parquet.StructTag(reflect.StructTag(fmt.Sprintf("parquet:%q", tag)), f.Name))
	}
	var buf bytes.Buffer
	w := parquet.NewWriter(&buf, parquet.SchemaOf(reflect.Zero(rows.Type().Elem()).Interface(), options...), parquet.Compression(&parquet.Snappy))
	for _, row := range rows.Seq2() {
		if err := w.Write(row.Interface()); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return buf.Bytes(), err
}
