package s3

import (
	"context"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go/logging"
	"github.com/minio/minio-go/v7"
)

// defaultPatience is how long a request is retried while S3 is away.
const defaultPatience = time.Minute

// idleConnections covers what a process has in flight, so that a burst of
// requests, such as for a table's headers, does not dial again for each.
const idleConnections = 256

// connect reads the environment and the AWS profile. It makes no request.
func connect() (c *connection, err error) {
	c = &connection{patience: defaultPatience, sessions: map[string]session{}}
	if text := os.Getenv("EMBAUDIT_S3_TIMEOUT"); text != "" {
		if c.patience, err = time.ParseDuration(text); err != nil || c.patience <= 0 {
			return nil, fmt.Errorf("EMBAUDIT_S3_TIMEOUT is %q: give a duration such as 5m", text)
		}
	}
	settings, err := loadSettings(config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	if err != nil {
		return nil, err
	}
	c.region = settings.Region
	if c.addressing, err = addressingOf(settings); err != nil {
		return nil, err
	}
	c.keys.load = func() (aws.CredentialsProvider, error) { return loadProvider(settings) }

	if c.transport, err = minio.DefaultTransport(true); err != nil {
		return nil, err
	}
	c.transport.DialContext = dialer(min(c.patience, maxSilence))
	c.transport.MaxIdleConns, c.transport.MaxIdleConnsPerHost = idleConnections, idleConnections
	c.transport.TLSClientConfig.RootCAs = settings.HTTPClient.(*awshttp.BuildableClient).GetTransport().TLSClientConfig.RootCAs
	return c, nil
}

// loadSettings has the AWS SDK read its variables and files, with instance metadata switched off.
func loadSettings(options ...func(*config.LoadOptions) error) (aws.Config, error) {
	client := awshttp.NewBuildableClient().WithTimeout(maxSilence).WithTransportOptions(func(t *http.Transport) {
		t.TLSClientConfig.RootCAs, _ = x509.SystemCertPool() // or AWS_CA_BUNDLE would replace them
	})
	settings, err := config.LoadDefaultConfig(context.Background(), append(options,
		config.WithHTTPClient(client),
		config.WithEC2IMDSClientEnableState(imds.ClientDisabled),
		config.WithRetryer(func() aws.Retryer { return aws.NopRetryer{} }), // see connection.retry
		config.WithLogger(logging.Nop{}),
	)...)
	if missing, ok := err.(config.SharedConfigProfileNotExistError); ok { //nolint:errorlint // wrapped, it is about a source_profile
		return settings, fmt.Errorf("AWS_PROFILE is %q, but the AWS config and credentials files have no such profile", missing.Profile)
	} else if err != nil {
		return settings, fmt.Errorf("reading the AWS_* variables and the AWS profile: %w", err)
	}
	return settings, nil
}
