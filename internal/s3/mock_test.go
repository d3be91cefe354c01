package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/embaudit/embaudit/internal/testserver"
)

const secret = "hunter2"

// serve starts a mock, and returns the variables that point at it.
func serve(t *testing.T, handler http.HandlerFunc) (url string, env []string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL, append(testserver.S3Env(server.URL), "AWS_REGION=us-east-1")
}

func keys(env []string, more ...string) []string {
	return append(append(env, "AWS_ACCESS_KEY_ID=id-"+secret, "AWS_SECRET_ACCESS_KEY=key-"+secret), more...)
}

func serveObject(w http.ResponseWriter, r *http.Request, text string) {
	w.Header().Set("ETag", `"1"`)
	http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(text))
}

func TestCredentials(t *testing.T) {
	// Every object of this S3 tells how it was asked for.
	endpoint, env := serve(t, func(w http.ResponseWriter, r *http.Request) {
		serveObject(w, r, "signed:"+r.Header.Get("Authorization")+" token:"+r.Header.Get("X-Amz-Security-Token")+".")
	})
	var asked atomic.Int32
	expiry := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	roles, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		role := func(id string) {
			fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":"s","Token":"t","Expiration":%q}`, id, expiry)
		}
		switch {
		case r.FormValue("WebIdentityToken") == "pod-token" && r.FormValue("RoleArn") == "arn:role":
			fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleWithWebIdentityResult>
				<Credentials><AccessKeyId>WEB</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>
				<Expiration>%s</Expiration></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, expiry)
		case r.URL.Path == "/pod" && r.Header.Get("Authorization") == "pod-token":
			role("POD")
		case r.URL.Path == "/latest/api/token", r.URL.Path == "/latest/meta-data/iam/security-credentials/":
			fmt.Fprint(w, "node")
		case r.URL.Path == "/latest/meta-data/iam/security-credentials/node":
			role("NODE")
		default:
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, `<ErrorResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><Error><Code>AccessDenied</Code><Message>not your role</Message></Error></ErrorResponse>`)
		}
	})
	env = append(env, "AWS_ENDPOINT_URL_STS="+roles, "AWS_EC2_METADATA_SERVICE_ENDPOINT="+roles)
	token := write(t, "pod-token")
	web := "AWS_WEB_IDENTITY_TOKEN_FILE=" + token
	config := "AWS_CONFIG_FILE=" + write(t, "[profile lab]\nregion = mars-1\nendpoint_url = "+endpoint+"\n[profile bare]\nregion = x\n")
	profiles := "AWS_SHARED_CREDENTIALS_FILE=" + write(t,
		"[default]\naws_access_key_id = HOME\naws_secret_access_key = s\n[lab]\naws_access_key_id = LAB\naws_secret_access_key = s\n")

	for _, c := range []struct {
		name          string
		env           []string
		want, refusal string
		role          bool // whether a role's server may be asked
	}{
		{name: "keys come first", env: []string{"AWS_ACCESS_KEY_ID=ENV\n", "AWS_SECRET_ACCESS_KEY=s", profiles, web}, want: "Credential=ENV/"},
		{name: "session", env: keys(nil, "AWS_SESSION_TOKEN=today"), want: "token:today."},
		{name: "default profile", env: []string{profiles}, want: "Credential=HOME/"},
		{name: "named profile", env: []string{profiles, config, web, "AWS_PROFILE=lab"}, want: "Credential=LAB/"},
		{name: "profile's region", env: []string{profiles, config, "AWS_PROFILE=lab", "AWS_REGION="}, want: "/mars-1/s3/"},
		{name: "anonymous", env: keys(nil, "EMBAUDIT_S3_AUTH=anonymous"), want: "signed: token:."},
		{name: "web identity", env: []string{web, "AWS_ROLE_ARN=arn:role"}, want: "Credential=WEB/", role: true},
		{name: "pod identity", env: []string{"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + roles + "/pod", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=" + token}, want: "Credential=POD/", role: true},
		{name: "instance", env: []string{"EMBAUDIT_S3_AUTH=instance"}, want: "Credential=NODE/", role: true},

		{name: "none", refusal: "no S3 credentials"},
		{name: "half a key", env: []string{"AWS_SECRET_ACCESS_KEY=" + secret}, refusal: "only one of"},
		{name: "unknown profile", env: []string{profiles, "AWS_PROFILE=lba"}, refusal: "no such profile"},
		{name: "profile without keys", env: []string{config, "AWS_PROFILE=bare"}, refusal: "no S3 credentials"},
		{name: "broken file", env: []string{"AWS_SHARED_CREDENTIALS_FILE=" + write(t, "[default]\n"+secret+"\n")}, refusal: "not a valid INI"},
		{name: "wrong role", env: []string{web, "AWS_ROLE_ARN=arn:other"}, refusal: "not your role", role: true},
		{name: "no token", env: []string{web + ".gone"}, refusal: ".gone"},
		{name: "no bundle", env: keys(nil, "AWS_CA_BUNDLE="+token+".gone"), refusal: "AWS_CA_BUNDLE"},
		{name: "empty bundle", env: keys(nil, "AWS_CA_BUNDLE="+token), refusal: "no PEM certificate"},
		{name: "password in the endpoint", env: keys(nil, "AWS_ENDPOINT_URL="+strings.Replace(endpoint, "//", "//me:"+secret+"@", 1)), refusal: "without a user"},
		{name: "TLS to a plain server", env: keys(nil, "AWS_ENDPOINT_URL="+strings.Replace(endpoint, "http", "https", 1)), refusal: "does not speak TLS"},
		{name: "unknown auth", env: []string{"EMBAUDIT_S3_AUTH=yes"}, refusal: "EMBAUDIT_S3_AUTH"},
		{name: "bad time-out", env: keys(nil, "EMBAUDIT_S3_TIMEOUT=60"), refusal: "EMBAUDIT_S3_TIMEOUT"},
	} {
		t.Run(c.name, func(t *testing.T) {
			asked.Store(0)
			testserver.Setenv(t, env...)
			got, _, err := with(t, c.env...).Get(t.Context(), root+"/key")
			if c.refusal != "" {
				wantConfigError(t, err, c.refusal)
			} else if err != nil || !strings.Contains(string(got), c.want) {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
			if n := asked.Load(); n > 0 != c.role {
				t.Errorf("the role's server got %d requests", n)
			}
		})
	}

	t.Run("profile's endpoint", func(t *testing.T) {
		testserver.Setenv(t, append(env, profiles, config, "AWS_PROFILE=lab", "AWS_ENDPOINT_URL=")...)
		c, err := connect() // makes no request
		check(t, err)
		if got := c.EndpointURL().String(); got != endpoint {
			t.Errorf("the endpoint is %s, want %s", got, endpoint)
		}
	})
}

func TestEchoedCredentialsAreStruck(t *testing.T) {
	_, env := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprint("\x1b[2Jbad request: ", r.Header), http.StatusBadRequest)
	})
	_, _, err := with(t, keys(env, "AWS_SESSION_TOKEN=token-"+secret)...).Get(t.Context(), root+"/key")
	if err == nil || !strings.Contains(err.Error(), "Credential=***") || strings.Contains(err.Error(), secret) || strings.Contains(err.Error(), "\x1b") {
		t.Errorf("got %q", err)
	}
}

func TestThrottlingAndStallsAreRiddenOut(t *testing.T) {
	const text = "first half, second half"
	var requests atomic.Int32
	_, env := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1) {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 2:
			serveObject(stalling{w, r.Context()}, r, text)
		default:
			if got := r.Header.Get("Range") + r.Header.Get("If-Match"); got != `bytes=10-22"1"` {
				t.Errorf("resumed with %s", got)
			}
			serveObject(w, r, text)
		}
	})
	if got, _, err := with(t, keys(env, "EMBAUDIT_S3_TIMEOUT=1s")...).Get(t.Context(), root+"/key"); err != nil || string(got) != text {
		t.Errorf("got %q, %v", got, err)
	}
}

// stalling sends ten bytes of a response, and then nothing.
type stalling struct {
	http.ResponseWriter
	ctx context.Context
}

func (s stalling) Write(p []byte) (int, error) {
	_, _ = s.ResponseWriter.Write(p[:10])
	_ = http.NewResponseController(s.ResponseWriter).Flush()
	<-s.ctx.Done()
	return 10, s.ctx.Err()
}

// A reader must not take a server that has gone for a truncated file.
func TestGivingUpIsNoEndOfFile(t *testing.T) {
	_, env := serve(t, func(w http.ResponseWriter, r *http.Request) {
		r.Method = http.MethodHead // the headers, without the body they promise
		serveObject(w, r, "text")
	})
	_, _, err := with(t, keys(env, "EMBAUDIT_S3_TIMEOUT=200ms")...).Get(t.Context(), root+"/key")
	if err == nil || !strings.Contains(err.Error(), "gave up") || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, ErrConfig) {
		t.Errorf("got %v", err)
	}
}

func TestCancelledListingIsAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, env := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("continuation-token") != "" {
			cancel()
		}
		fmt.Fprint(w, `<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>more</NextContinuationToken>
			<Contents><Key>a</Key></Contents></ListBucketResult>`)
	})
	if _, err := with(t, keys(env)...).List(ctx, root, true); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func with(t *testing.T, env ...string) *Client {
	testserver.Setenv(t, env...)
	return FromEnvironment()
}

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func wantConfigError(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, ErrConfig) || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v; want ErrConfig, %q and no secret", err, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
