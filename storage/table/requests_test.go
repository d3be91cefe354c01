package table_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/embaudit/embaudit/internal/testserver"
	"github.com/embaudit/embaudit/storage"
	. "github.com/embaudit/embaudit/storage/table"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

// A meter counts the requests for each object, and the bytes that GETs ask for.
type meter struct {
	mu       sync.Mutex
	requests map[string]int
	bytes    int64
}

func (m *meter) record(r *http.Response) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.Request.URL.RawQuery == "" && r.Request.Method != http.MethodPut {
		if m.requests[r.Request.URL.Path]++; r.Request.Method == http.MethodGet {
			m.bytes += r.ContentLength
		}
	}
	return nil
}

// take returns the most requests for one object and the bytes since the last call.
func (m *meter) take() (most int, bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, n := range m.requests {
		most = max(most, n)
	}
	bytes, m.requests, m.bytes = m.bytes, map[string]int{}, 0
	return most, bytes
}

func meteredBucket(t *testing.T) (*storage.Store, *meter) {
	server, m := testserver.StartMinIO(t, testserver.Options{}), &meter{requests: map[string]int{}}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Addr})
	proxy.ModifyResponse = m.record
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	testserver.Setenv(t, server.EnvVia(front.Listener.Addr().String())...)
	return Must(storage.New("s3://" + testserver.Bucket)), m
}

func TestRequestsAndBytes(t *testing.T) {
	type row struct {
		Vector  []float32 `parquet:"v,list"`
		ID      string    `parquet:"id"`
		Score   float64   `parquet:"score"`
		Preview string    `parquet:"preview"`
	}
	const total, dims = 32_000, 128
	random := rand.New(rand.NewPCG(1, 2))
	rows, values := make([]row, total), make([]float32, total*dims)
	for i := range values {
		values[i] = random.Float32()
	}
	for i := range rows {
		rows[i] = row{values[i*dims:][:dims], fmt.Sprint("r", i), random.Float64(), fmt.Sprint("row ", i)}
	}
	bucket, m := meteredBucket(t)
	put := func(key, data string) { Check(bucket.Put(t.Context(), key, []byte(data))) }
	for i := range 40 {
		put(fmt.Sprintf("small/%d.parquet", i), ParquetOf(rows[i*800:][:800]))
		put(fmt.Sprintf("arrays/%d.npy", i), NPY("<f4", "800, 128", false, Little(values[i*800*dims:][:800*dims])))
	}
	for i := range 8 {
		put(fmt.Sprintf("texts/%d.csv", i), strings.Repeat("0.5,1.5,2.5,3.5,4.5,5.5,6.5,7.5,8.5,9.5\n", 10_000))
	}
	for i := range 200 {
		put(fmt.Sprintf("lines/%d.jsonl", i), strings.Repeat("["+strings.Repeat("0.1234567,", 20)+"0.5]\n", total/200))
	}
	put("groups.parquet", ParquetOf(rows, parquet.MaxRowsPerRowGroup(500)))
	put("indexed.parquet", ParquetOf(rows, parquet.PageBufferSize(64<<10)))
	put("a.npy", NPY("<f4", "32000, 128", false, Little(values)))
	put("a.csv", strings.Repeat(strings.Repeat("0.1234567,", 20)+"0.5\n", total))

	for _, name := range []string{"small", "arrays", "lines", "groups.parquet", "indexed.parquet", "a.npy", "a.csv"} {
		t.Run(name, func(t *testing.T) {
			m.take()
			table := Must(Open(t.Context(), bucket.Location(name), Options{}))
			previews := Must(table.Previews(t.Context(), []int64{3, 700, 9000, 20_000, total - 1}))
			if table.Schema().Preview != "" {
				Same(t, "a preview", previews[9000].Text, "row 9000")
			}
			opening, header := m.take()
			got, splits := scanSplits(t, table, 4000)
			scanning, body := m.take()
			size := float64(table.Schema().Bytes)
			t.Logf("Open and Previews: %.1f%%, at most %d requests a file; %d splits: %.1f%%, at most %d", 100*float64(header)/size, opening, len(splits), 100*float64(body)/size, scanning)
			Same(t, "rows", len(got.Contents.Rows), total)
			if float64(header) > 0.06*size || float64(header+body) > 1.2*size || len(splits) < 6 {
				t.Error("too many bytes, or too few splits")
			}
			if table.Schema().Files > 1 && (opening > 3 || scanning > 1) {
				t.Error("too many requests")
			}
		})
	}

	small := Must(Open(t.Context(), bucket.Location("small"), Options{}))
	m.take()
	for range small.Scan(t.Context()) {
		break
	}
	if _, bytes := m.take(); bytes > small.Schema().Bytes*5/40 {
		t.Errorf("the first batch of 40 files took %d bytes of %d", bytes, small.Schema().Bytes)
	}

	m.take()
	Same(t, "rows of text", len(MustLoad(t, bucket.Location("texts"), Options{}).Rows), 80_000)
	if most, _ := m.take(); most != 2 {
		t.Errorf("a small CSV file took %d requests", most)
	}

	for _, name := range []string{"small/3.parquet", "a.npy"} {
		table := Must(Open(t.Context(), bucket.Location(name), Options{}))
		put(name, strings.Repeat("x", int(table.Schema().Bytes)))
		err := scanEnd(t.Context(), table)
		if _, blamed := errors.AsType[*Error](err); err == nil || blamed || !strings.Contains(err.Error(), "changed while") {
			t.Errorf("%s was replaced, and the scan ended with %v", name, err)
		}
	}
}
