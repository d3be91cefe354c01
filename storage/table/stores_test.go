package table_test

import (
	"testing"

	. "github.com/embaudit/embaudit/storage/table"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

func TestOtherStoresAreNamed(t *testing.T) {
	data := Fixture("codec_none.parquet")
	for _, c := range []struct{ path, what, how string }{
		{mishap("iceberg"), "Apache Iceberg", "PyIceberg"},
		{mishap("other-stores/e.mat"), "MATLAB", "loadmat"},
		{mishap("other-stores/index.faiss"), "FAISS", "reconstruct_n"},
		{mishap("other-stores/sparse.npz"), "SciPy sparse", "toarray"},
		{mishap("other-stores/store.sqlite3"), "SQLite", "Parquet"},
		{mishap("other-stores/vector_store.json"), "LlamaIndex", "numpy.savez"},
		{Save(t, "a.bin", "1 2\nthe \x00\x00\x80\xbf\x00\x00\x80\xbf"), "word2vec", "gensim"},
		{Save(t, "a.db", "12345678DUCK@\x00\x00\x00"), "DuckDB", "COPY"},
		{Save(t, "a", "Obj\x01\x04\x14avro.codec"), "Avro", "Parquet"},
		{Save(t, "a", "ORC\x11\x00\x00"), "ORC", "read_orc"},
		{Save(t, "a.RDS", Gzipped("X\n\x00\x00")), "R data", "write.csv"},
		{Save(t, "a.bin", "\x01\x00\x00\x00\xfe"), "binary format", "numpy.save"},
		{Files{"a.parquet": data, ".hoodie/hoodie.properties": ""}.Write(t), "Apache Hudi", `format("hudi")`},
		{Files{"a.parquet": data, ".hoodie_partition_metadata": ""}.Write(t), "Apache Hudi", `format("hudi")`},
		{Files{"db/t/a.parquet": data, "db/t/_delta_log/0.json": ""}.Write(t), "Delta Lake", "DeltaTable"},
		{Files{"bucket-0/a.parquet": data, "manifest/manifest-list-1": ""}.Write(t), "Apache Paimon", "Spark"},
		{Files{"data/a.lance": "", "_versions/1.manifest": ""}.Write(t), "Lance", "to_table"},
		{Files{"zarr.json": "{}", "c/0/0": ""}.Write(t), "Zarr", "numpy.save"},
		{Files{"chroma.sqlite3": "", "1/data_level0.bin": ""}.Write(t), "Chroma", "collection.get"},
	} {
		t.Run(c.what, func(t *testing.T) {
			_, err := Open(t.Context(), c.path, Options{})
			Refused(t, err, c.what, c.how)
		})
	}
}

func TestTablesThatResembleOtherStoresAreRead(t *testing.T) {
	for _, files := range []Files{
		{"a.csv": "ORCID,x0,x1\na,1,2\n"},
		{"a.csv": "IxF2,x0,x1\na,1,2\n"},
		{"a.csv": oneRow("a"), "index.faiss": "", "metadata/notes.json": ""},
	} {
		Same(t, "vectors", MustLoad(t, files.Write(t), Options{}).Embedding, [][]float64{{1, 2}})
	}
}
