package deploy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage"
)

// The fields of the manifests that decide what a pod runs.
type (
	object struct {
		Kind     string
		Metadata named
		Data     map[string]string
		Spec     workload
	}
	workload struct {
		Replicas    int
		JobTemplate *struct{ Spec workload }
		Template    struct{ Spec pod }
		uid         string // of a Job
	}
	pod struct {
		Containers []podContainer
		Volumes    []struct {
			Name      string
			ConfigMap named
		}
	}
	podContainer struct {
		Command, Args []string
		EnvFrom       []struct{ ConfigMapRef, SecretRef named }
		Env           []struct {
			Name, Value string
			ValueFrom   struct {
				SecretKeyRef struct{ Name, Key string }
				FieldRef     struct{ FieldPath string }
			}
		}
		VolumeMounts                  []struct{ Name, MountPath string }
		Ports                         []struct{ ContainerPort int }
		LivenessProbe, ReadinessProbe struct{ HTTPGet struct{ Path string } }
	}
	named struct{ Name string }
)

// jobLabel is the label in which a pod finds its Job's UID.
const jobLabel = "batch.kubernetes.io/controller-uid"

// A namespace holds objects by kind/name.
type namespace map[string]object

func build(t *testing.T, dir string) namespace {
	ns := namespace{}
	for decoder := yaml.NewDecoder(bytes.NewReader(mustOutput(t, "kubectl", "kustomize", dir))); ; {
		var document any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return ns
		}
		check(t, err)
		data, err := json.Marshal(document) // JSON matches fields in any case
		check(t, err)
		var o object
		check(t, json.Unmarshal(data, &o))
		ns[o.Kind+"/"+o.Metadata.Name] = o
	}
}

// container does a kubelet's part: it fills in the variables and mounts the volumes.
func (ns namespace) container(t *testing.T, w workload) container {
	p := w.Template.Spec
	c := p.Containers[0]
	env := map[string]string{}
	for _, from := range c.EnvFrom {
		maps.Copy(env, ns["ConfigMap/"+from.ConfigMapRef.Name].Data)
		maps.Copy(env, ns["Secret/"+from.SecretRef.Name].Data)
	}
	var standIns []string
	for _, v := range c.Env {
		ref := v.ValueFrom.SecretKeyRef
		env[v.Name] = v.Value + ns["Secret/"+ref.Name].Data[ref.Key]
		if v.ValueFrom.FieldRef.FieldPath == "metadata.labels['"+jobLabel+"']" {
			env[v.Name] = w.uid
		}
		standIns = append(standIns, "$("+v.Name+")", env[v.Name])
	}
	for _, volume := range p.Volumes {
		dir := t.TempDir()
		for name, text := range ns["ConfigMap/"+volume.ConfigMap.Name].Data {
			check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		for _, mount := range c.VolumeMounts {
			if mount.Name == volume.Name {
				standIns = append(standIns, mount.MountPath, dir)
			}
		}
	}
	return container{slices.Concat(c.Command, c.Args), env}.on(standIns...)
}

func TestPodsRunANightlyAudit(t *testing.T) {
	testenv.Slow(t)
	ns := build(t, "deploy/k8s")
	server := testserver.StartMinIO(t, testserver.Options{})
	ns["Secret/embaudit-redis"] = object{Data: map[string]string{"password": "0123abcd"}}
	ns["Secret/embaudit-s3"] = object{Data: map[string]string{
		"AWS_ACCESS_KEY_ID": server.User, "AWS_SECRET_ACCESS_KEY": server.Password, "AWS_ENDPOINT_URL": "http://" + server.Addr,
	}}
	redis := []string{
		"@" + ns["Service/embaudit-redis"].Metadata.Name + ":6379",
		"@" + startRedis(t, ns.container(t, ns["Deployment/embaudit-redis"].Spec).argv),
	}
	workers := ns["Deployment/embaudit-worker"].Spec
	for range workers.Replicas {
		addr, c := testserver.FreeAddr(t), workers.Template.Spec.Containers[0]
		stop := ns.container(t, workers).on(redis...).on(fmt.Sprint(":", c.Ports[0].ContainerPort), addr).start(t)
		defer func() { wantJSONLog(t, stop()) }()
		for _, path := range []string{c.LivenessProbe.HTTPGet.Path, c.ReadinessProbe.HTTPGet.Path, "/metrics"} {
			await(t, "http://"+addr+path)
		}
	}

	testserver.Setenv(t, server.Env()...)
	bucket, err := storage.New("s3://" + testserver.Bucket)
	check(t, err)
	job, nightly := ns["Job/embaudit-first"].Spec, ns["CronJob/embaudit"].Spec.JobTemplate.Spec
	job.uid, nightly.uid = "first", "second"
	run := func(w workload, wantCode int) {
		t.Helper()
		ns.container(t, w).on(redis...).run(t, wantCode)
	}

	run(job, 2) // there is no data yet
	check(t, bucket.Put(t.Context(), "embeddings/part-0.csv", cloud(1, 0)))
	run(job, 0)
	age(t, bucket.Sub("nightly"), "2001-01-01")

	check(t, bucket.Put(t.Context(), "embeddings/part-0.csv", cloud(2, 2)))
	run(nightly, 3)
	check(t, bucket.Put(t.Context(), "embeddings/part-0.csv", cloud(1, 0)))
	run(nightly, 3) // a retry would pass, if it audited again
	dates, err := bucket.Folders(t.Context(), "nightly")
	if err != nil || len(dates) != 2 {
		t.Fatalf("nightly holds %q, %v; want two audits and no scratch", dates, err)
	}
	data, err := bucket.Get(t.Context(), "nightly/"+dates[1]+"/result.json")
	check(t, err)
	if res, err := result.Parse(data); err != nil || res.Drift == nil || !res.Drift.Detected {
		t.Errorf("the second night shows no drift: %v", err)
	}
	nightly.uid = "third"
	run(nightly, 0)
}

// cloud returns a CSV of Gaussian vectors around shift.
func cloud(seed uint64, shift float64) []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	csv := []byte("id,embedding\n")
	for row := range 600 {
		csv = fmt.Appendf(csv, "%d,\"[%f, %f, %f]\"\n", row, shift+random.NormFloat64(), random.NormFloat64(), random.NormFloat64())
	}
	return csv
}

// age moves the only audit in s to an earlier date.
func age(t *testing.T, s *storage.Store, date string) {
	objects, err := s.List(t.Context(), "")
	check(t, err)
	for _, object := range objects {
		data, err := s.Get(t.Context(), object.Key)
		check(t, err)
		check(t, errors.Join(s.Put(t.Context(), date+object.Key[len(date):], data), s.Delete(t.Context(), object.Key)))
	}
}

func await(t *testing.T, url string) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := get(url); err != nil; err = get(url) {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func wantJSONLog(t *testing.T, log string) {
	t.Helper()
	for line := range strings.SplitSeq(strings.TrimSpace(log), "\n") {
		if !json.Valid([]byte(line)) || strings.Contains(line, "0123abcd") {
			t.Errorf("a worker's log has the line %q; want JSON without the password", line)
		}
	}
}
