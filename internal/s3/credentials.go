package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

var errNoCredentials = errors.New("no S3 credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE " +
	"to a profile that has some, or EMBAUDIT_S3_AUTH to instance (an EC2 role) or anonymous (a public bucket)")

// loadProvider returns the SDK's source of credentials, steered to the order in docs/storage.md.
func loadProvider(settings aws.Config) (aws.CredentialsProvider, error) {
	switch auth := os.Getenv("EMBAUDIT_S3_AUTH"); auth {
	case "":
	case "anonymous":
		return aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return aws.Credentials{}, nil }), nil
	case "instance":
		client := imds.NewFromConfig(settings, func(o *imds.Options) { o.ClientEnableState = imds.ClientEnabled })
		return aws.NewCredentialsCache(ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = client })), nil
	default:
		return nil, fmt.Errorf("EMBAUDIT_S3_AUTH is %q: give instance or anonymous, or leave it unset", auth)
	}

	// The SDK makes its client for roles before it reads AWS_ENDPOINT_URL, and would send the token to AWS.
	atEndpoint := func(o *sts.Options) {
		if endpoint := endpointOf(settings, "STS"); endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
	}
	options := []func(*config.LoadOptions) error{
		config.WithRegion(cmp.Or(settings.Region, "us-east-1")), // STS needs one
		config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
			if client, ok := o.Client.(*sts.Client); ok {
				o.Client = sts.New(client.Options(), atEndpoint)
			}
		}),
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) {
			if client, ok := o.Client.(*sts.Client); ok {
				o.Client = sts.New(client.Options(), atEndpoint)
			}
		}),
	}
	set := func(name string) bool { return os.Getenv(name) != "" }
	switch {
	case set("AWS_ACCESS_KEY_ID") != set("AWS_SECRET_ACCESS_KEY"): // the SDK would go on as someone else
		return nil, errors.New("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set")
	case set("AWS_ACCESS_KEY_ID"):
	case set("AWS_PROFILE"): // the SDK would prefer a web identity
		options = append(options, config.WithSharedConfigProfile(os.Getenv("AWS_PROFILE")))
	case set("AWS_CONTAINER_CREDENTIALS_FULL_URI"), set("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"): // and here, the default profile
		options = append(options, config.WithSharedConfigFiles([]string{}), config.WithSharedCredentialsFiles([]string{}))
	}
	chosen, err := loadSettings(options...)
	if err != nil {
		return nil, err
	}
	// These two are where the SDK ends up when a profile has no credentials.
	if aws.IsCredentialsProvider(chosen.Credentials, &ec2rolecreds.Provider{}) ||
		aws.IsCredentialsProvider(chosen.Credentials, &endpointcreds.Provider{}) && set("AWS_PROFILE") {
		return nil, errNoCredentials
	}
	return chosen.Credentials, nil
}

// keys are one set of credentials. The zero value is anonymous.
type keys struct{ id, secret, token string }

// redact strikes the credentials from text that a server may have echoed.
func (k keys) redact(text string) string {
	for _, secret := range []string{k.token, k.secret, k.id} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return text
}

// A keySource hands out the current keys. The SDK renews a role's before they
// expire, but reads files only once, and tools rewrite those under a
// long-lived worker. So after a refusal, the source starts afresh.
type keySource struct {
	load func() (aws.CredentialsProvider, error)

	mu       sync.Mutex
	provider aws.CredentialsProvider // nil until loaded
	latest   keys
}

// get fails with ErrConfig, unless the server that issues the keys may recover.
func (s *keySource) get(ctx context.Context) (_ keys, err error) {
	s.mu.Lock()
	if s.provider == nil {
		s.provider, err = s.load()
	}
	provider := s.provider
	s.mu.Unlock()
	if err != nil {
		return keys{}, configError{err}
	}
	got, err := provider.Retrieve(ctx)

	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		if ctx.Err() == nil {
			s.provider = nil
		}
		return keys{}, explainSource(err)
	}
	// A Secret made with echo ends in a newline, which no header may hold.
	s.latest = keys{strings.TrimSpace(got.AccessKeyID), strings.TrimSpace(got.SecretAccessKey), strings.TrimSpace(got.SessionToken)}
	return s.latest, nil
}

// forget drops keys that S3 has refused, once for all the requests that used them.
func (s *keySource) forget(refused keys) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest == refused {
		s.provider, s.latest = nil, keys{}
	}
}

var sourceOutages = append(retry.IsErrorRetryables{
	retry.RetryableErrorCode{Codes: map[string]struct{}{"IDPCommunicationError": {}}},
}, retry.DefaultRetryables...)

func explainSource(err error) error {
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok { // it may quote the output, keys and all
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			return configErrorf("the profile's credential_process failed: %w", exit)
		}
		return configErrorf("the profile's credential_process did not print credentials as JSON of version 1")
	}
	err = fmt.Errorf("getting S3 credentials: %w", err)
	if errors.Is(err, context.DeadlineExceeded) || sourceOutages.IsErrorRetryable(err).Bool() {
		return err
	}
	return configError{err}
}
