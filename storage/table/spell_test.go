package table_test

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/embaudit/embaudit/storage/table"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

type rowOfBytes struct {
	ID     []byte    `parquet:"id"`
	Label  []byte    `parquet:"label"`
	Vector []float32 `parquet:"vector,list"`
}

func TestAColumnOfBytesHasOneSpelling(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for name, id := range map[string]func(int) []byte{
		"random":   func(int) []byte { return binary.BigEndian.AppendUint32(nil, rng.Uint32()) },
		"counting": func(i int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(i)) },
	} {
		var rows []rowOfBytes
		var ids, labels []string
		for i := range 3000 {
			rows = append(rows, rowOfBytes{id(i), []byte("café"), []float32{1, 2}})
			ids, labels = append(ids, hex.EncodeToString(rows[i].ID)), append(labels, "café")
		}
		got := MustLoad(t, Save(t, "a.parquet", ParquetOf(rows)), Options{})
		Same(t, name+" ids", got.ID, ids)
		Same(t, "labels", got.Label, labels)

		rows[2000].Label = []byte("caf\xe9")
		_, err := Load(t, Save(t, "a.parquet", ParquetOf(rows)), Options{})
		Refused(t, err, "row 2000", "label", "not UTF-8")
	}
}

func TestAByteOrderMarkExcusesNoOtherEncoding(t *testing.T) {
	text := "\ufefflabel,x0,x1\n" + strings.Repeat("tea,1,2\n", 5000) + "caf\xe9,3,4\n"
	for name, data := range map[string]string{"a.csv": text, "a.csv.gz": Gzipped(text)} {
		path := Save(t, name, data)
		_, err := Load(t, path, Options{Vector: "x*"})
		Refused(t, err, "line 5002", "UTF-8")
		splitsAgree(t, path, Options{Vector: "x*"}, 700)
	}
}
