package testserver

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/embaudit/embaudit/internal/testenv"
)

// Bucket exists on every [MinIO].
const Bucket = "audits"

// MinIO is a running S3 server. Its objects survive Stop and Start.
type MinIO struct {
	*Process
	Addr   string
	CAFile string // set with Options.TLS
	Options
	Client *minio.Client // an administrator's
}

// StartMinIO starts minio, or skips the test if it is not installed. If EMBAUDIT_TEST_WEED
// has the path of SeaweedFS's program, that stands in for it wherever no options are given.
func StartMinIO(t testing.TB, opts Options) *MinIO {
	t.Helper()
	weed := os.Getenv("EMBAUDIT_TEST_WEED")
	if opts != (Options{}) {
		weed = ""
	}
	opts.User, opts.Password = cmp.Or(opts.User, "test-access-key"), cmp.Or(opts.Password, "test-secret-key")
	m := &MinIO{Addr: FreeAddr(t), Options: opts}
	certs, transport := t.TempDir(), &http.Transport{}
	if opts.TLS {
		m.CAFile, _, transport.TLSClientConfig = Certificate(t, certs)
	}
	var err error
	m.Client, err = minio.New(m.Addr, &minio.Options{
		Creds:  credentials.NewStaticV4(opts.User, opts.Password, ""),
		Secure: opts.TLS, Transport: transport, Region: cmp.Or(opts.Region, "us-east-1"), MaxRetries: 1,
	})
	must(t, err)
	if weed != "" {
		m.startWeed(t, weed)
		return m
	}
	m.Process = Run(t,
		[]string{testenv.Program(t, "minio"), "server", "--quiet", "--address", m.Addr, "--certs-dir", certs, t.TempDir()},
		[]string{"MINIO_ROOT_USER=" + opts.User, "MINIO_ROOT_PASSWORD=" + opts.Password, "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_SITE_REGION=" + opts.Region},
		m.makeBucket)
	return m
}

func (m *MinIO) startWeed(t testing.TB, program string) {
	port := func(addr string) string { return addr[strings.LastIndex(addr, ":")+1:] }
	argv := []string{
		program, "server", "-dir=" + t.TempDir(), "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=256",
		"-volume.max=64", "-s3", "-s3.port=" + port(m.Addr), "-s3.port.grpc=" + port(FreeAddr(t)), "-s3.port.iceberg=0",
	}
	for _, part := range []string{"master", "volume", "filer"} {
		argv = append(argv, "-"+part+".port="+port(FreeAddr(t)), "-"+part+".port.grpc="+port(FreeAddr(t)))
	}
	m.Process = Run(t, argv, []string{"AWS_ACCESS_KEY_ID=" + m.User, "AWS_SECRET_ACCESS_KEY=" + m.Password}, m.makeBucket)
}

func (m *MinIO) makeBucket() error {
	err := m.Client.MakeBucket(context.Background(), Bucket, minio.MakeBucketOptions{})
	if response, ok := errors.AsType[minio.ErrorResponse](err); ok && response.Code == minio.BucketAlreadyOwnedByYou {
		return nil
	}
	return err
}

// Env returns the variables that point a process at the server. Appended to
// [os.Environ], they blank every other AWS setting.
func (m *MinIO) Env() []string { return m.EnvVia(m.Addr) }

// EnvVia is Env for reaching the server through the [Proxy] at addr.
func (m *MinIO) EnvVia(addr string) []string {
	scheme := "http://"
	if m.TLS {
		scheme = "https://"
	}
	return append(S3Env(scheme+addr),
		"AWS_ACCESS_KEY_ID="+m.User, "AWS_SECRET_ACCESS_KEY="+m.Password, "AWS_REGION="+cmp.Or(m.Region, "us-east-1"), "AWS_CA_BUNDLE="+m.CAFile)
}

// S3Env returns variables that name endpoint and blank every other S3 setting,
// so that a test never meets the account of whoever runs it. Whatever would ask
// AWS or instance metadata for credentials is sent to endpoint too.
func S3Env(endpoint string) []string {
	var env []string
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "EMBAUDIT_S3_") {
			env = append(env, name+"=")
		}
	}
	for _, service := range []string{"STS", "SSO", "SSO_OIDC", "SIGNIN"} {
		env = append(env, "AWS_ENDPOINT_URL_"+service+"="+endpoint)
	}
	env = append(env, "AWS_EC2_METADATA_SERVICE_ENDPOINT="+endpoint)
	return append(env, "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull, "AWS_ENDPOINT_URL="+endpoint)
}

// Setenv sets NAME=value pairs in this process until the test ends.
func Setenv(t testing.TB, env ...string) {
	t.Helper()
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}
