package e2e

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"syscall"
)

// alone returns the site, for producers that use no workers.
func (s *site) alone() *site { return s.with("EMBAUDIT_REDIS=") }

// published returns the contents of the files at the top of out.
func (s *site) published() map[string]string {
	files := map[string]string{}
	for _, key := range s.bucket.list(s, s.prefix+"/") {
		if path.Dir(key) == s.prefix && !strings.Contains(key, "/.") {
			files[key] = string(s.bucket.read(s, key))
		}
	}
	return files
}

// freezeAtTheLastWrite holds a producer's write of result.json back until its
// successor has finished. That one stores the same bytes as the audit before both,
// so a condition on the ETag would let the write through.
func freezeAtTheLastWrite(s *site) {
	s.finish(s.alone().producer("run"))
	held, release, landed := make(chan struct{}), make(chan struct{}), make(chan struct{})
	var first sync.Once
	link := s.newLink().set(func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, s.prefix+"/result.json") {
			first.Do(func() {
				body, _ := io.ReadAll(r.Body)
				late := r.Clone(s.Context()) // it lands even if its sender has hung up
				late.Body, r.Body = io.NopCloser(bytes.NewReader(body)), io.NopCloser(bytes.NewReader(body))
				close(held)
				select {
				case <-release:
					s3.ServeHTTP(httptest.NewRecorder(), late)
				case <-s.Context().Done():
				}
				close(landed)
			})
		}
		s3.ServeHTTP(w, r)
	})
	old := s.alone().with(link.env...).producer("run", "--set", "summary.gamma=0.1")
	select {
	case <-held:
	case <-old.exited:
		s.Fatal("the producer did not write result.json")
	}
	old.signal(syscall.SIGSTOP)
	s.finish(s.alone().producer("run"))
	want := s.published()
	close(release)
	<-landed
	old.signal(syscall.SIGCONT)
	if old.awaitExit(1, "another producer"); !maps.Equal(s.published(), want) {
		s.Error("the frozen producer changed its successor's results")
	}
	s.alone().producer("report").awaitExit(0) // which needs the audit folder
}

func refusedLastWrite(s *site) {
	s.finish(s.alone().producer("run"))
	want := s.published()
	link := s.newLink().set(refuse(func(r *http.Request) bool {
		return r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, s.prefix+"/result.json")
	}))
	s.alone().with(link.env...).producer("run", "--set", "summary.gamma=0.1").awaitExit(2, "403")
	if !maps.Equal(s.published(), want) {
		s.Error("a failed run changed the earlier audit's files")
	}
}

func storeThatIgnoresConditions(s *site) {
	const warning = "the S3 server ignores conditional writes"
	sound := s.alone().producer("run")
	if s.finish(sound); len(sound.logged(warning)) > 0 {
		s.Error("a sound server was said to ignore conditions")
	}
	link := s.newLink().set(func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		answer := httptest.NewRecorder()
		s3.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		if r.Method == http.MethodPut && answer.Code == http.StatusPreconditionFailed { // say that it was written
			w.Header().Set("Content-Length", "0")
			return
		}
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	})
	p := s.alone().with(link.env...).producer("run")
	s.finish(p)
	p.awaitLog(warning)
}

// refusedIngest has S3 refuse the shards of a rerun, and then relent.
func refusedIngest(s *site) {
	s.addWorkers(1)
	b := s.tap.breakAt("ingest", 6)
	p := s.producer("run")
	s.heldAt(b, p)
	p.signal(syscall.SIGTERM)
	p.awaitExit(1)
	b.release()
	link := s.newLink().set(refuse(func(r *http.Request) bool { return r.Method == http.MethodPut && isShard(r.URL.Path) }))
	s.alone().with(link.env...).producer("run").awaitExit(2, "403")
	if run := s.finish(s.alone().producer("run")); stageOf(run, "ingest").Reused == 0 {
		s.Errorf("the first run's shards were lost: %+v", run.Stages)
	}
}
