package s3

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

var errNoCredentials = configError{errors.New("no S3 credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE " +
	"to a profile with keys, or EMBAUDIT_S3_AUTH to instance (an EC2 role) or anonymous (a public bucket)")}

// chooseProvider picks one source of credentials. minio-go's chain would hide
// why a source failed, end up anonymous, and probe the instance metadata
// address on machines that have none.
func chooseProvider() (credentials.Provider, error) {
	set := func(name string) bool { return os.Getenv(name) != "" }
	switch auth := os.Getenv("EMBAUDIT_S3_AUTH"); {
	case auth == "anonymous":
		return &credentials.Static{Value: credentials.Value{SignerType: credentials.SignatureAnonymous}}, nil
	case auth == "instance":
		return &credentials.IAM{Endpoint: os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT")}, nil
	case auth != "":
		return nil, fmt.Errorf("EMBAUDIT_S3_AUTH is %q: give instance or anonymous, or leave it unset", auth)
	case set("AWS_ACCESS_KEY_ID") != set("AWS_SECRET_ACCESS_KEY"):
		return nil, errors.New("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set")
	case set("AWS_ACCESS_KEY_ID"):
		// A Secret made with echo ends in a newline, which no header may hold.
		value := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
		return &credentials.Static{Value: credentials.Value{
			AccessKeyID:     value("AWS_ACCESS_KEY_ID"),
			SecretAccessKey: value("AWS_SECRET_ACCESS_KEY"),
			SessionToken:    value("AWS_SESSION_TOKEN"),
			SignerType:      credentials.SignatureV4,
		}}, nil
	case set("AWS_PROFILE"):
	case set("AWS_WEB_IDENTITY_TOKEN_FILE"):
		return &credentials.IAM{Endpoint: cmp.Or(os.Getenv("AWS_ENDPOINT_URL_STS"), os.Getenv("AWS_ENDPOINT_URL"))}, nil
	case set("AWS_CONTAINER_CREDENTIALS_FULL_URI"), set("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"):
		return &credentials.IAM{}, nil
	}
	return &credentials.FileAWSCredentials{}, nil
}

// recordingProvider explains a provider's failures, and remembers the
// credentials in use so that they can be struck from messages.
type recordingProvider struct {
	credentials.Provider
	current atomic.Pointer[credentials.Value]
}

func (p *recordingProvider) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	value, err := p.Provider.RetrieveWithCredContext(cc)
	if _, profile := p.Provider.(*credentials.FileAWSCredentials); profile {
		if err != nil && os.Getenv("AWS_PROFILE") != "" {
			return value, configError{fmt.Errorf("AWS_PROFILE %q: %w", os.Getenv("AWS_PROFILE"), err)}
		}
		if value.AccessKeyID == "" {
			return value, errNoCredentials
		}
	}
	if err != nil {
		err = fmt.Errorf("getting the role's credentials: %w", err)
		refusal, _ := errors.AsType[credentials.ErrorResponse](err)
		if code := refusal.STSError.Code; code == "AccessDenied" || code == "ValidationError" || errors.Is(err, os.ErrNotExist) {
			err = configError{err}
		}
		return value, err
	}
	p.current.Store(&value)
	return value, nil
}

// redact strikes the credentials from text that a server may have echoed.
func (p *recordingProvider) redact(text string) string {
	if value := p.current.Load(); value != nil {
		for _, secret := range []string{value.SessionToken, value.SecretAccessKey, value.AccessKeyID} {
			if secret != "" {
				text = strings.ReplaceAll(text, secret, "***")
			}
		}
	}
	return text
}
