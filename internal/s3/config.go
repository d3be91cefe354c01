package s3

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

// defaultPatience is how long a request is retried while S3 is away.
const defaultPatience = time.Minute

// idleConnections covers what a process has in flight, so that a burst of
// requests, such as for a table's headers, does not dial again for each.
const idleConnections = 256

// connect builds a client from the environment and the AWS profile.
func connect() (*connection, error) {
	profile, err := loadProfile()
	if err != nil {
		return nil, err
	}
	c := &connection{patience: defaultPatience}
	if text := os.Getenv("EMBAUDIT_S3_TIMEOUT"); text != "" {
		if c.patience, err = time.ParseDuration(text); err != nil || c.patience <= 0 {
			return nil, fmt.Errorf("EMBAUDIT_S3_TIMEOUT is %q: give a duration such as 5m", text)
		}
	}
	endpoint, err := parseEndpoint(cmp.Or(
		os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), profile["endpoint_url"], "https://s3.amazonaws.com"))
	if err != nil {
		return nil, err
	}
	provider, err := chooseProvider()
	if err != nil {
		return nil, err
	}
	transport, err := minio.DefaultTransport(true)
	if err != nil {
		return nil, err
	}
	transport.DialContext = dialer(min(c.patience, maxSilence))
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = idleConnections, idleConnections
	if err := trust(transport.TLSClientConfig, cmp.Or(os.Getenv("AWS_CA_BUNDLE"), profile["ca_bundle"])); err != nil {
		return nil, err
	}

	c.provider = &recordingProvider{Provider: provider}
	c.credentials = credentials.New(c.provider)
	c.Core, err = minio.NewCore(endpoint.Host, &minio.Options{
		Creds:     c.credentials,
		Secure:    endpoint.Scheme == "https",
		Transport: transport,
		Region:    cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile["region"]),
		// minio-go gives up within seconds and retries neither a cut body nor
		// the look-up of a bucket's region, so all retrying is done here.
		MaxRetries: 1,
	})
	if err != nil {
		return nil, err
	}
	c.SetS3EnableDualstack(false) // private endpoints in a VPC serve only the plain names
	return c, nil
}

// parseEndpoint never quotes its argument, which may hold a password.
func parseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" {
		return nil, errors.New("AWS_ENDPOINT_URL must be http://HOST[:PORT] or https://HOST[:PORT], without a user, password or path")
	}
	return u, nil
}

// trust adds the certificates in the file bundle to those of the system.
func trust(config *tls.Config, bundle string) error {
	if bundle == "" {
		return nil
	}
	certificates, err := os.ReadFile(bundle)
	if err != nil {
		return fmt.Errorf("AWS_CA_BUNDLE: %w", err)
	}
	if config.RootCAs, err = x509.SystemCertPool(); err != nil {
		return err
	}
	if !config.RootCAs.AppendCertsFromPEM(certificates) {
		return fmt.Errorf("AWS_CA_BUNDLE: %s holds no PEM certificate", bundle)
	}
	return nil
}

// loadProfile returns the settings of the chosen profile. minio-go reads the
// same files, but only for keys.
func loadProfile() (map[string]string, error) {
	home, _ := os.UserHomeDir()
	name := cmp.Or(os.Getenv("AWS_PROFILE"), "default")
	settings := map[string]string{}
	for _, path := range []string{
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config")),
		cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(home, ".aws", "credentials")),
	} {
		file, err := ini.LooseLoad(path)
		if _, unreadable := errors.AsType[*os.PathError](err); unreadable {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("%s is not a valid INI file", path) // err quotes a line, which may hold a key
		}
		maps.Copy(settings, file.Section(name).KeysHash())
		maps.Copy(settings, file.Section("profile "+name).KeysHash())
	}
	if len(settings) == 0 && name != "default" {
		return nil, fmt.Errorf("AWS_PROFILE is %q, but the AWS config and credentials files have no such profile", name)
	}
	return settings, nil
}
