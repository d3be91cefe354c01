package s3

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/embaudit/embaudit/internal/testserver"
)

var tomorrow = time.Now().Add(24 * time.Hour).UTC()

// echoSigner is an S3 whose every object tells how it was asked for.
func echoSigner(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("location") {
		fmt.Fprint(w, "<LocationConstraint>asked-1</LocationConstraint>")
		return
	}
	serveObject(w, r, "signed:"+r.Header.Get("Authorization")+" token:"+r.Header.Get("X-Amz-Security-Token")+".")
}

func issueBySTS(w http.ResponseWriter, r *http.Request, id string) {
	fmt.Fprintf(w, `<%[1]sResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><%[1]sResult><Credentials>
		<AccessKeyId>%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>%s</Expiration>
		</Credentials></%[1]sResult></%[1]sResponse>`, r.FormValue("Action"), id, tomorrow.Format(time.RFC3339))
}

// issue is STS, SSO, a pod's agent and instance metadata in one.
func issue(w http.ResponseWriter, r *http.Request) {
	role := func(id string) {
		fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":"s","Token":"t","Expiration":%q}`, id, tomorrow.Format(time.RFC3339))
	}
	switch arn := r.FormValue("RoleArn"); {
	case arn == "arn:role" && r.FormValue("WebIdentityToken") == "pod-token":
		issueBySTS(w, r, "WEB")
	case arn == "arn:role" && strings.Contains(r.Header.Get("Authorization"), "Credential=LAB/"):
		issueBySTS(w, r, "ASSUMED")
	case r.URL.Path == "/federation/credentials" && r.Header.Get("X-Amz-Sso_bearer_token") == "signed-in":
		fmt.Fprintf(w, `{"roleCredentials":{"accessKeyId":"SSO","secretAccessKey":"s","sessionToken":"t","expiration":%d}}`, tomorrow.UnixMilli())
	case r.URL.Path == "/pod" && r.Header.Get("Authorization") == "pod-token":
		role("POD")
	case r.URL.Path == "/latest/api/token", r.URL.Path == "/latest/meta-data/iam/security-credentials/":
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "300")
		fmt.Fprint(w, "node")
	case r.URL.Path == "/latest/meta-data/iam/security-credentials/node":
		role("NODE")
	default:
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, `<ErrorResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><Error><Code>AccessDenied</Code><Message>not your role</Message></Error></ErrorResponse>`)
	}
}

// ssoHome returns a home folder with a live SSO session, "office", and one that has run out, "old".
func ssoHome(t *testing.T) string {
	home := t.TempDir()
	cache := filepath.Join(home, ".aws", "sso", "cache")
	check(t, os.MkdirAll(cache, 0o700))
	for name, expiry := range map[string]time.Time{"office": tomorrow, "old": tomorrow.AddDate(0, 0, -2)} {
		check(t, os.WriteFile(fmt.Sprintf("%s/%x.json", cache, sha1.Sum([]byte(name))),
			fmt.Appendf(nil, `{"accessToken":"signed-in","expiresAt":%q}`, expiry.Format(time.RFC3339)), 0o600))
	}
	return home
}

func script(t *testing.T, body string) string {
	path := filepath.Join(t.TempDir(), "get keys")
	check(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700))
	return `'` + path + `' --json`
}

func TestCredentials(t *testing.T) {
	var asked atomic.Int32
	roles, env := serve(t, func(w http.ResponseWriter, r *http.Request) { asked.Add(1); issue(w, r) })
	endpoint, _ := serve(t, echoSigner)
	env = append(env, "AWS_ENDPOINT_URL="+endpoint, "HOME="+ssoHome(t))

	token := write(t, "pod-token")
	web := []string{"AWS_WEB_IDENTITY_TOKEN_FILE=" + token, "AWS_ROLE_ARN=arn:role"}
	pod := []string{"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + roles + "/pod", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=" + token}
	sso := func(name string) string {
		return fmt.Sprintf("[profile %[1]s]\nsso_session = %[1]s\nsso_account_id = 1\nsso_role_name = r\n"+
			"[sso-session %[1]s]\nsso_region = us-east-1\nsso_start_url = %s\n", name, roles)
	}
	files := []string{
		"AWS_CONFIG_FILE=" + write(t, "[default]\nregion = home-1\n[profile lab]\nregion = mars-1\nendpoint_url = "+endpoint+"\n[profile bare]\nregion = x\n"+
			"[profile role]\nrole_arn = arn:role\nsource_profile = lab\n"+
			"[profile node]\nrole_arn = arn:role\ncredential_source = Ec2InstanceMetadata\n"+
			"[profile tool]\ncredential_process = "+script(t, `echo '{"Version":1,"AccessKeyId":"TOOL","SecretAccessKey":"s"}'`)+"\n"+
			"[profile babbler]\ncredential_process = "+script(t, "echo "+secret)+"\n"+
			"[profile quitter]\ncredential_process = "+script(t, "exit 7")+"\n"+sso("office")+sso("old")),
		"AWS_SHARED_CREDENTIALS_FILE=" + write(t,
			"[default]\naws_access_key_id = HOME\naws_secret_access_key = s\n[lab]\naws_access_key_id = LAB\naws_secret_access_key = s\n"),
	}
	// Cases offer the sources that come later too, which tests the order.
	all := func(more ...string) []string { return slices.Concat(files, web, pod, more) }
	profile := func(name string, more ...string) []string { return all(append(more, "AWS_PROFILE="+name)...) }
	stsAtEndpoint := []string{"AWS_ENDPOINT_URL_STS=", "AWS_ENDPOINT_URL=" + roles, "AWS_ENDPOINT_URL_S3=" + endpoint}

	for _, c := range []struct {
		name          string
		env           []string
		want, refusal string
		role          bool // whether a role's server is asked
	}{
		{name: "anonymous", env: signed(all(), "EMBAUDIT_S3_AUTH=anonymous"), want: "signed: token:."},
		{name: "instance", env: signed(all(), "EMBAUDIT_S3_AUTH=instance"), want: "Credential=NODE/", role: true},
		{name: "keys", env: profile("lab", "AWS_ACCESS_KEY_ID=ENV\n", "AWS_SECRET_ACCESS_KEY=s"), want: "Credential=ENV/"},
		{name: "session", env: signed(nil, "AWS_SESSION_TOKEN=today"), want: "token:today."},
		{name: "named profile", env: profile("lab"), want: "Credential=LAB/"},
		{name: "source_profile", env: profile("role"), want: "Credential=ASSUMED/", role: true},
		{name: "source_profile at the endpoint", env: profile("role", stsAtEndpoint...), want: "Credential=ASSUMED/", role: true},
		{name: "credential_process", env: profile("tool"), want: "Credential=TOOL/"},
		{name: "SSO", env: profile("office"), want: "Credential=SSO/", role: true},
		{name: "web identity", env: all(), want: "Credential=WEB/", role: true},
		{name: "web identity without a region", env: append(web, "AWS_REGION="), want: "/asked-1/s3/", role: true},
		{name: "web identity at the endpoint", env: all(stsAtEndpoint...), want: "Credential=WEB/", role: true},
		{name: "pod identity", env: slices.Concat(files, pod), want: "Credential=POD/", role: true},
		{name: "default profile", env: files, want: "Credential=HOME/"},
		{name: "profile's region", env: profile("lab", "AWS_REGION="), want: "/mars-1/s3/"},
		{name: "default profile's region", env: slices.Concat(files, pod, []string{"AWS_REGION="}), want: "/home-1/s3/", role: true},
		{name: "automatic defaults", env: signed(nil, "AWS_DEFAULTS_MODE=auto"), want: "Credential=id-"},

		{name: "none", refusal: "no S3 credentials"},
		{name: "half a key", env: all("AWS_SECRET_ACCESS_KEY=" + secret), refusal: "only one of"},
		{name: "unknown profile", env: profile("lba"), refusal: "no such profile"},
		{name: "profile without keys", env: profile("bare"), refusal: "no S3 credentials"},
		{name: "profile that names instance metadata", env: profile("node"), refusal: "access disabled to EC2 IMDS"},
		{name: "process that prints no JSON", env: profile("babbler"), refusal: "credential_process did not print"},
		{name: "process that fails", env: profile("quitter"), refusal: "exit status 7"},
		{name: "SSO session that has run out", env: profile("old"), refusal: "SSO token is expired"},
		{name: "broken file", env: []string{"AWS_SHARED_CREDENTIALS_FILE=" + write(t, "[default]\n"+secret+"\n")}, refusal: "no S3 credentials"},
		{name: "wrong role", env: all("AWS_ROLE_ARN=arn:other"), refusal: "not your role", role: true},
		{name: "no token", env: all(web[0] + ".gone"), refusal: ".gone"},
		{name: "no bundle", env: signed(nil, "AWS_CA_BUNDLE="+token+".gone"), refusal: token + ".gone"},
		{name: "empty bundle", env: signed(nil, "AWS_CA_BUNDLE="+token), refusal: "CA bundle PEM file"},
		{name: "password in the endpoint", env: signed(nil, "AWS_ENDPOINT_URL="+strings.Replace(endpoint, "//", "//me:"+secret+"@", 1)), refusal: "without a user"},
		{name: "TLS to a plain server", env: signed(nil, "AWS_ENDPOINT_URL="+strings.Replace(endpoint, "http", "https", 1)), refusal: "does not speak TLS"},
		{name: "unknown auth", env: []string{"EMBAUDIT_S3_AUTH=yes"}, refusal: "EMBAUDIT_S3_AUTH"},
		{name: "bad time-out", env: signed(nil, "EMBAUDIT_S3_TIMEOUT=60"), refusal: "EMBAUDIT_S3_TIMEOUT"},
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
		testserver.Setenv(t, slices.Concat(env, profile("lab", "AWS_ENDPOINT_URL="))...)
		c, err := connect() // makes no request
		check(t, err)
		if got := c.endpoint.String(); got != endpoint {
			t.Errorf("the endpoint is %s, want %s", got, endpoint)
		}
	})
}

// refusing is echoSigner, except that it refuses the key OLD.
func refusing(status int, code string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization"), "Credential=OLD/") {
			refuse(w, status, code, "")
			return
		}
		echoSigner(w, r)
	}
}

func TestAnExpiredTokenIsNamed(t *testing.T) {
	_, env := serve(t, refusing(http.StatusBadRequest, "ExpiredToken"))
	client := with(t, signed(env, "AWS_ACCESS_KEY_ID=OLD", "AWS_SESSION_TOKEN=token-"+secret, "EMBAUDIT_S3_TIMEOUT=1s")...)
	for _, err := range everyRequest(t, client) {
		wantConfigError(t, err, "the session token has expired")
	}
}

func TestRewrittenCredentialsAreTakenUp(t *testing.T) {
	for code, status := range map[string]int{"ExpiredToken": http.StatusBadRequest, "InvalidAccessKeyId": http.StatusForbidden} {
		_, env := serve(t, refusing(status, code))
		file := write(t, "[default]\naws_access_key_id = OLD\naws_secret_access_key = "+secret+"\n")
		client := with(t, append(env, "AWS_SHARED_CREDENTIALS_FILE="+file)...)
		_, err := client.Stat(t.Context(), root+"/key")
		wantConfigError(t, err, code)
		check(t, os.WriteFile(file, []byte("[default]\naws_access_key_id = NEW\naws_secret_access_key = s\n"), 0o600))
		_, err = client.Stat(t.Context(), root+"/key")
		check(t, err)
	}
}

func TestARoleIsRenewedThroughAnOutageOfSTS(t *testing.T) {
	var asked atomic.Int32
	_, env := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch asked.Add(1) {
		case 1:
			issueBySTS(w, r, "OLD")
		case 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 3:
			panic(http.ErrAbortHandler)
		default:
			issueBySTS(w, r, "NEW")
		}
	})
	endpoint, _ := serve(t, refusing(http.StatusBadRequest, "ExpiredToken"))
	client := with(t, append(env, "AWS_ENDPOINT_URL="+endpoint, "AWS_WEB_IDENTITY_TOKEN_FILE="+write(t, "t"), "AWS_ROLE_ARN=arn:role")...)
	_, first := client.Stat(t.Context(), root+"/key")
	_, second := client.Stat(t.Context(), root+"/key")
	if err := errors.Join(first, second); err != nil || asked.Load() != 4 {
		t.Errorf("%v after %d requests to STS, want 4", err, asked.Load())
	}
}
