package e2e

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor/cluster/queue/queuetest"
	"github.com/embaudit/embaudit/pipeline/result"
)

const (
	siteRows, siteDims = 1800, 16
	siteShards         = 9
	sitePicks          = 40 // prototypes and criticisms
)

// A bucket is an S3 server that holds an audit's input, with the result
// that one process computes from the same files on disk.
type bucket struct {
	*testserver.MinIO
	spec  string // names no input and no out
	local string // the folder of the input
	input string // and its prefix in the bucket
	want  []byte
	// tables has the files of each local run's per-row table, by their paths from out.
	tables sync.Map
	sites  atomic.Int32
}

func emptyBucket(tb testing.TB) *bucket {
	return &bucket{MinIO: testserver.StartMinIO(tb, testserver.Options{}), local: tb.TempDir(), input: "input"}
}

// The concept tests of a bucket's audit. With all of them it has every kind of task, and takes twice as long.
const everyTest, oneTest = `explain: ["1", "2", "3"]`, "tests: [global]"

func newBucket(tb testing.TB, tests string) *bucket {
	b := emptyBucket(tb)
	values, blobs := testenv.Blobs(1, siteRows, siteDims, 5)
	concepts, _ := testenv.Blobs(2, 6, siteDims, 6)
	copy(values[(siteRows-10)*siteDims:], values) // which leak, and conflict
	labels := "id,label,split\n"
	for row, blob := range blobs {
		labels += fmt.Sprintf("%d,%d,%d\n", row, blob, row/1500)
	}
	at := func(name string) string { return filepath.Join(b.local, name) }
	testenv.WriteNPY(tb, at("rows.npy"), values, siteDims)
	testenv.WriteFile(tb, at("labels.csv"), labels)
	testenv.WriteNPY(tb, at("concepts.npy"), concepts[:4*siteDims], siteDims)
	testenv.WriteFile(tb, at("concepts.txt"), "a\nb\nc\nd\n")
	testenv.WriteNPY(tb, at("classes.npy"), concepts[4*siteDims:], siteDims)
	testenv.WriteFile(tb, at("classes.txt"), "x\ny\n")
	b.publish(tb, `
data: {path: IN/rows.npy, metadata: IN/labels.csv, shard_rows: `+strconv.Itoa(siteRows/siteShards)+`}
summary:
  prototypes: 30
  criticisms: 10
  holdout: {path: IN/rows.npy, metadata: IN/labels.csv}
importance:
  concepts: {path: IN/concepts.npy, names: IN/concepts.txt}
  classes: {path: IN/classes.npy, names: IN/classes.txt}
  `+tests+`
  max_steps: 20
  repeats: 2
`)
	return b
}

// file returns the path for a new file of the input.
func (b *bucket) file(tb testing.TB, name string) string {
	name = filepath.Join(b.local, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		tb.Fatal(err)
	}
	return name
}

// publish uploads the input and audits it locally. In spec, IN/ stands for its location.
func (b *bucket) publish(tb testing.TB, spec string) {
	err := fs.WalkDir(os.DirFS(b.local), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			b.upload(tb, filepath.Join(b.local, name), path.Join(b.input, name))
		}
		return err
	})
	if err != nil {
		tb.Fatal(err)
	}
	b.spec = spec
	b.want = b.runLocally(tb)
}

func (b *bucket) upload(tb testing.TB, file, key string) {
	if _, err := b.Client.FPutObject(tb.Context(), testserver.Bucket, key, file, minio.PutObjectOptions{}); err != nil {
		tb.Fatal(err)
	}
}

func (b *bucket) read(tb testing.TB, key string) []byte {
	tb.Helper()
	object, err := b.Client.GetObject(tb.Context(), testserver.Bucket, key, minio.GetObjectOptions{})
	if err != nil {
		tb.Fatal(err)
	}
	defer object.Close()
	data, err := io.ReadAll(object)
	if err != nil {
		tb.Fatalf("%s: %v", key, err)
	}
	return data
}

func (b *bucket) list(tb testing.TB, prefix string) (keys []string) {
	for object := range b.Client.ListObjectsIter(tb.Context(), testserver.Bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if object.Err != nil {
			tb.Fatal(object.Err)
		}
		keys = append(keys, object.Key)
	}
	return keys
}

// specFor writes the spec with its input under the given location.
func (b *bucket) specFor(tb testing.TB, input string) string {
	return testenv.WriteFile(tb, filepath.Join(tb.TempDir(), "spec.yaml"), strings.ReplaceAll(b.spec, "IN/", input+"/"))
}

func (b *bucket) remoteSpec(tb testing.TB) string {
	return b.specFor(tb, "s3://"+path.Join(testserver.Bucket, b.input))
}

// runLocally returns the result.json of a run with no Redis and no S3.
func (b *bucket) runLocally(tb testing.TB, args ...string) []byte {
	out := tb.TempDir()
	startDaemon(tb, "producer", nil, append([]string{"run", b.specFor(tb, b.local), "--out", out}, args...)...).awaitExit(0)
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(out, name))
		if err != nil {
			tb.Fatal(err)
		}
		return data
	}
	names, _ := fs.Glob(os.DirFS(out), "audit/rows-*/*")
	for _, name := range names {
		b.tables.Store(name, read(name))
	}
	return read("result.json")
}

// A site is one test's cluster: a Redis of its own and a prefix in the bucket.
// Its processes reach both through proxies.
type site struct {
	testing.TB
	bucket   *bucket
	prefix   string
	redis    *testserver.Redis
	toRedis  *testserver.Proxy
	toS3     *testserver.Proxy
	tap      *tap
	meter    *testserver.Meter // if set, it takes the place of toS3
	env      []string
	workers  map[string]*daemon // by name
	specFile string
	want     []byte
}

func (b *bucket) newSite(tb testing.TB) *site {
	s := &site{
		TB: tb, bucket: b, prefix: fmt.Sprint("site", b.sites.Add(1)), workers: map[string]*daemon{},
		redis: testserver.StartRedis(tb, testserver.Options{}), toS3: testserver.StartProxy(tb, b.Addr),
		specFile: b.remoteSpec(tb), want: b.want,
	}
	s.toRedis = testserver.StartProxy(tb, s.redis.Addr)
	s.tap = startTap(tb, s.toRedis.Addr)
	s.env = append(b.EnvVia(s.toS3.Addr), "EMBAUDIT_REDIS="+s.redis.URLVia(s.tap.Addr))
	return s
}

// summarise replaces the site's audit by a summary of rows of its own.
func (s *site) summarise(rows, dims, shardRows int, settings string, more ...string) {
	s.bucket = &bucket{MinIO: s.bucket.MinIO, local: s.TempDir(), input: s.prefix + "-input"}
	values, _ := testenv.Blobs(1, rows, dims, 5)
	testenv.WriteNPY(s, s.bucket.file(s, "rows.npy"), values, dims)
	s.bucket.publish(s.TB, fmt.Sprintf("data: {path: IN/rows.npy, shard_rows: %d}\nsummary: {%s}\n", shardRows, settings)+strings.Join(more, "\n"))
	s.specFile, s.want = s.bucket.remoteSpec(s.TB), s.bucket.want
}

func (s *site) envFor(process string) []string {
	if s.meter == nil {
		return s.env
	}
	return slices.Concat(s.env, s.bucket.EnvVia(s.meter.Addr(process)))
}

func (s *site) addWorkers(n int, args ...string) (added []*daemon) {
	for range n {
		added = append(added, startDaemon(s.TB, "worker", s.envFor(fmt.Sprint("worker ", len(s.workers)+len(added))),
			append([]string{"--threads", "1", "--listen", "127.0.0.1:0", "--log-level", "debug"}, args...)...))
	}
	for _, w := range added {
		s.workers[w.awaitLog("serving tasks").Worker] = w
	}
	return added
}

func (s *site) loggedByWorkers(prefix string) (lines int) {
	for _, w := range s.workers {
		lines += len(w.logged(prefix))
	}
	return lines
}

func (s *site) out() string { return "s3://" + path.Join(testserver.Bucket, s.prefix) }

// producer starts a subcommand on the site's audit.
func (s *site) producer(command string, args ...string) *daemon {
	return startDaemon(s.TB, "producer", s.envFor("producer"), append([]string{command, s.specFile, "--out", s.out()}, args...)...)
}

// heldAt waits for a breakpoint to be hit, and returns the worker that it holds.
func (s *site) heldAt(b *breakpoint, producer *daemon) *daemon {
	s.Helper()
	w := s.heldOrEnded(b, producer)
	if w == nil {
		s.Fatal("the run ended without the task that was awaited")
	}
	return w
}

// heldOrEnded is heldAt, or nil if the producer exits first.
func (s *site) heldOrEnded(b *breakpoint, producer *daemon) *daemon {
	s.Helper()
	select {
	case name := <-b.worker:
		return s.workers[name]
	case <-producer.exited:
	case <-time.After(patience):
		s.Fatal("the run is stuck")
	}
	return nil
}

// finish waits for a run to end well, with the local result and nothing left behind.
func (s *site) finish(producer *daemon) *result.Run {
	s.Helper()
	producer.awaitExit(0)
	if got := s.bucket.read(s, s.prefix+"/result.json"); !bytes.Equal(got, s.want) {
		s.Errorf("result.json differs from the local one:\n%s\nwant\n%s", got, s.want)
	}
	s.wantLocalTable()
	if keys := s.runKeys(); len(keys) > 0 {
		s.Errorf("keys left in Redis: %v", keys)
	}
	if objects := s.scratch(); len(objects) > 0 {
		s.Errorf("scratch left: %v", objects)
	}
	run, err := result.ParseRun(s.bucket.read(s, s.prefix+"/run.json"))
	if err != nil {
		s.Fatal(err)
	}
	return run
}

// wantLocalTable checks the files of the per-row table that result.json names.
func (s *site) wantLocalTable() {
	s.Helper()
	r, err := result.Parse(s.want)
	if err != nil {
		s.Fatal(err)
	}
	files := 0
	for name, want := range s.bucket.tables.Range {
		if r.Findings != nil && path.Dir(name.(string)) == r.Findings.Table {
			if files++; !bytes.Equal(s.bucket.read(s, path.Join(s.prefix, name.(string))), want.([]byte)) {
				s.Errorf("%s differs from the local one", name)
			}
		}
	}
	if got := s.bucket.list(s, s.prefix+"/audit/rows-"); len(got) != files || files == 0 && r.Findings != nil {
		s.Errorf("the table is %v, and the local one has %d files", got, files)
	}
}

func (s *site) scratch() []string {
	return slices.DeleteFunc(s.bucket.list(s, s.prefix+"/"), func(key string) bool { return !strings.Contains(key, "/.") })
}

// runKeys lists all keys but those that belong to workers and to the queue itself.
func (s *site) runKeys() []string {
	return slices.DeleteFunc(queuetest.Keys(s, s.redis.Client()), func(key string) bool { return strings.HasPrefix(key, "embaudit:default:slot") })
}

func stageOf(run *result.Run, name string) result.Stage {
	return run.Stages[slices.IndexFunc(run.Stages, func(s result.Stage) bool { return s.Name == name })]
}
