package deploy

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
)

type service struct {
	Build       struct{ Context, Dockerfile string }
	Command     []string
	Environment map[string]string
	Volumes     []struct{ Type, Source, Target string }
	Deploy      struct{ Replicas int }
	Healthcheck struct{ Test []string }
}

func TestCompose(t *testing.T) {
	testenv.Slow(t)
	var project struct{ Services map[string]service }
	check(t, json.Unmarshal(mustOutput(t, "docker-compose", "config", "--format", "json"), &project))
	producer, worker, s3 := project.Services["producer"], project.Services["worker"], project.Services["s3"].Environment

	// MinIO stands in for the S3 image, with its keys and its bucket.
	server := testserver.StartMinIO(t, testserver.Options{User: s3["AWS_ACCESS_KEY_ID"], Password: s3["AWS_SECRET_ACCESS_KEY"]})
	healthy := func() bool {
		testenv.Program(t, "curl")
		script := strings.Join(project.Services["s3"].Healthcheck.Test[1:], " ")
		cmd := exec.Command("sh", "-c", strings.NewReplacer("127.0.0.1:8333", server.Addr, "$$", "$").Replace(script))
		cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
		for name, value := range s3 {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		return cmd.Run() == nil
	}
	check(t, server.Client.RemoveBucket(t.Context(), testserver.Bucket))
	early := healthy()
	check(t, server.Client.MakeBucket(t.Context(), s3["S3_BUCKET"], minio.MakeBucketOptions{}))
	if late := healthy(); early || !late {
		t.Errorf("S3 counts as healthy without its bucket: %v; with it: %v", early, late)
	}
	redis := startRedis(t, project.Services["redis"].Command)
	out := t.TempDir()
	onHost := func(s service) container {
		readFile(t, s.Build.Context, s.Build.Dockerfile) // `config` does not look
		standIns := []string{"//s3:8333", "//" + server.Addr, "//redis:6379", "//" + redis, "/cache", t.TempDir()}
		for _, volume := range s.Volumes {
			standIns = append(standIns, volume.Target, map[string]string{"bind": volume.Source, "volume": out}[volume.Type])
		}
		return container{s.Command, s.Environment}.on(standIns...)
	}

	for range worker.Deploy.Replicas {
		defer onHost(worker).start(t)()
	}
	onHost(producer).run(t, 0)
	wantDemo(t, out)
	for object := range server.Client.ListObjectsIter(t.Context(), s3["S3_BUCKET"], minio.ListObjectsOptions{Recursive: true}) {
		t.Errorf("left in S3: %s %v", object.Key, object.Err)
	}
}

func TestClusterDemo(t *testing.T) {
	testenv.Slow(t)
	for _, program := range []string{"redis-server", "minio", "curl"} {
		testenv.Program(t, program)
	}
	testenv.Binary(t, "producer")
	out := t.TempDir()
	mustOutput(t, "bash", "deploy/cluster-demo.sh", out)
	wantDemo(t, out)
}

// With no engine to build the image, check what would break its build.
func TestDockerfileHasWhatItBuilds(t *testing.T) {
	testenv.Slow(t)
	root := testenv.Root()
	dockerfile, ignore := string(readFile(t, root, "Dockerfile")), string(readFile(t, root, ".dockerignore"))
	version := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindSubmatch(readFile(t, root, "go.mod"))[1]
	if !strings.Contains(dockerfile, " golang:"+string(version)+" ") {
		t.Errorf("the Dockerfile does not build with Go %s", version)
	}

	list := exec.Command("go", "list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}")
	list.Dir, list.Stderr = root, os.Stderr
	list.Args = append(list.Args, regexp.MustCompile(`\./cmd/\w+`).FindAllString(dockerfile, -1)...)
	dirs, err := list.Output()
	check(t, err)
	for dir := range strings.Lines(string(dirs)) {
		relative, err := filepath.Rel(root, strings.TrimSpace(dir))
		check(t, err)
		if top, _, _ := strings.Cut(relative, "/"); !strings.Contains(ignore, "\n!"+top+"\n") {
			t.Errorf(".dockerignore keeps %s out of the build", relative)
		}
	}
}
