package table

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// A foreign is a way to store vectors that is not read, but is named in the refusal.
type foreign struct {
	pattern      *regexp.Regexp
	what, advice string
}

func newForeign(pattern, what, advice string) foreign {
	return foreign{regexp.MustCompile("(?s)" + pattern), what, advice}
}

func findForeign(among []foreign, text string) *foreign {
	if i := slices.IndexFunc(among, func(f foreign) bool { return f.pattern.MatchString(text) }); i >= 0 {
		return &among[i]
	}
	return nil
}

const (
	lfsMagic    = "version https://git-lfs"
	saveArray   = "save the array with numpy.save"
	exportFAISS = `export it in Python: index = faiss.read_index(path); numpy.save("vectors.npy", index.reconstruct_n(0, index.ntotal))`
	exportQuery = "query the ids and vectors, and save them as Parquet"
)

// foreignHeads know files by their first bytes, each read as the character with its number.
var foreignHeads = []foreign{
	newForeign("^"+lfsMagic, "a Git LFS pointer, not the data", "fetch it with: git lfs pull"),
	newForeign(`^\x89HDF`, "an HDF5 file", saveArray),
	newForeign(`^\x80[\x02-\x05]`, "a Python pickle", saveArray),
	newForeign(`^FEA1`, "a Feather file of version 1", "save it as version 2 or as Parquet"),
	newForeign(`^\x28\xb5\x2f\xfd`, "compressed with zstd", "decompress it, or use gzip"),
	newForeign(`^\xfd7zXZ`, "compressed with xz", "decompress it, or use gzip"),
	newForeign(`^BZh[1-9]1AY`, "compressed with bzip2", "decompress it, or use gzip"),
	newForeign(`^\xd0\xcf\x11\xe0`, "an Excel workbook", "save it as CSV"),
	newForeign(`^MATLAB \d\.\d MAT-file`, "a MATLAB file", `export it in Python: numpy.save("vectors.npy", scipy.io.loadmat(path)[name]), or with h5py if it is of version 7.3`),
	newForeign(`^I[xwHBNR]\w\w..\x00\x00`, "a FAISS index", exportFAISS),
	newForeign(`^SQLite format 3\x00`, "an SQLite database", exportQuery),
	newForeign(`^.{8}DUCK.\x00`, "a DuckDB database", "export it in DuckDB: COPY your_table TO 'vectors.parquet'"),
	newForeign(`^Obj\x01`, "an Avro file", "save it as Parquet"),
	newForeign(`^ORC[^\t\r\n -~]|^ORC.*\x00`, "an ORC file", `export it in Python: pandas.read_orc(path).to_parquet("vectors.parquet")`),
}

// foreignNames know files that have no telling first bytes by their ending.
var foreignNames = []foreign{
	newForeign(`^\.tfrecords?$`, "a TFRecord file", "parse the examples, and "+saveArray),
	newForeign(`^\.(rds|rda|rdata)$`, "an R data file", "save it with write.csv or arrow::write_parquet"),
	newForeign(`^\.(ann|annoy)$`, "an Annoy index", "collect the vectors with get_item_vector, and "+saveArray),
	newForeign(`^\.lance$`, "a Lance file", exportLance),
}

// foreignFile returns the refusal of a file with that name and start, or nil.
func foreignFile(name string, head []byte) *Error {
	found := findForeign(foreignHeads, string(convert(head, func(b byte) rune { return rune(b) })))
	if found == nil {
		found = findForeign(foreignNames, format.Extension(name))
	}
	if found == nil {
		return nil
	}
	return refusal.New("the file is %s", found.what).Advise(found.advice)
}

// loggedTables keep a log of which of their Parquet files count. The others hold deleted and earlier rows.
var loggedTables = []foreign{
	newForeign(`(^|/)_delta_log/`, "a Delta Lake table", `export it in Python: deltalake.DeltaTable(path).to_pandas().to_parquet("vectors.parquet")`),
	newForeign(`(^|/)metadata/[^/]*\.metadata\.json(\.gz)?$`, "an Apache Iceberg table", `export it with PyIceberg: table.scan().to_pandas().to_parquet("vectors.parquet")`),
	newForeign(`(^|/)\.hoodie(/|_partition_metadata)`, "an Apache Hudi table", `export it in Spark: spark.read.format("hudi").load(path).write.parquet("vectors")`),
	newForeign(`(^|/)manifest/manifest-list-`, "an Apache Paimon table", `export it in Spark: spark.read.format("paimon").load(path).write.parquet("vectors")`),
}

const exportLance = `export it in Python: lance.dataset(path).to_table().to_pandas().to_parquet("vectors.parquet")`

// foreignFolders know a folder without tables by a file in it.
var foreignFolders = []foreign{
	newForeign(`\.lance$`, "a Lance dataset", exportLance),
	newForeign(`(^|/)(\.zarray|zarr\.json)$`, "a Zarr array", `export it in Python: numpy.save("vectors.npy", zarr.open(path)[:])`),
	newForeign(`(^|/)chroma\.sqlite3$`, "a Chroma database", `export it in Python: numpy.save("vectors.npy", collection.get(include=["embeddings"])["embeddings"])`),
	newForeign(`\.faiss$`, "a FAISS index", exportFAISS),
}

// foreignFolder returns the refusal of a folder with these files, or nil.
func foreignFolder(location string, all []*part) error {
	hasTables := slices.ContainsFunc(all, func(p *part) bool { return formatNamed(p.Key) != nil })
	for _, p := range all {
		// To match the patterns on each of a table's files would take longer than to list them.
		if formatNamed(p.Key) != nil && !strings.Contains(p.Key, ".hoodie") {
			continue
		}
		if found := findForeign(loggedTables, p.Key); found != nil {
			return refusal.New("the folder holds %s, whose files also have deleted rows", found.what).In(location).Advise(found.advice)
		}
		if found := findForeign(foreignFolders, p.Key); found != nil && !hasTables {
			return refusal.New("the folder holds %s", found.what).In(location).Advise(found.advice)
		}
	}
	return nil
}

var (
	icebergFile = regexp.MustCompile(`^\d{5}-\d+-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}.*\.parquet$`)
	hudiFile    = regexp.MustCompile(`_\d+-\d+-\d+_\d{14,17}\.parquet$`)
)

// loggedTableOf returns the table that a file belongs to, where the path has led
// past its log. In S3 only the name can tell: a policy may deny the folders above.
func loggedTableOf(p *part) *foreign {
	switch name := path.Base(p.location()); {
	case icebergFile.MatchString(name):
		return &loggedTables[1]
	case hudiFile.MatchString(name):
		return &loggedTables[2]
	case p.remote() || format.Extension(name) != ".parquet":
		return nil
	}
	folder, _ := filepath.Abs(p.location()) // "" has no folders above it
	for folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
		if _, err := os.Stat(filepath.Join(folder, "_delta_log")); err == nil {
			return &loggedTables[0]
		}
	}
	return nil
}
