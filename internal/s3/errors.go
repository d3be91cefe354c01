package s3

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"
)

var (
	// ErrConfig matches a failure that only other settings can mend.
	ErrConfig = errors.New("the storage settings are wrong")
	// ErrChanged matches a request whose object is not the version it named.
	ErrChanged = errors.New("the object was changed by someone else")
	// ErrAway matches a request that was retried for as long as allowed.
	ErrAway = errors.New("gave up on S3")

	// errConflict tells that another write was under way, whether or not that landed.
	errConflict       = fmt.Errorf("%w", ErrChanged)
	errNotImplemented = fmt.Errorf("%w", ErrConfig)
)

// configError matches ErrConfig. It hides its cause, so that a missing
// certificate or token file is not taken for a missing object.
type configError struct{ error }

func (configError) Is(target error) bool { return target == ErrConfig }

func configErrorf(format string, args ...any) error { return configError{fmt.Errorf(format, args...)} }

func isExpired(r minio.ErrorResponse) bool {
	return strings.HasPrefix(r.Code, "ExpiredToken") || r.Code == "TokenRefreshRequired"
}

func isUnknownKey(r minio.ErrorResponse) bool {
	return r.Code == "InvalidAccessKeyId" || r.Code == "SignatureDoesNotMatch" || strings.HasPrefix(r.Code, "InvalidToken")
}

func isWrongRegion(r minio.ErrorResponse) bool {
	return r.StatusCode == http.StatusMovedPermanently || r.StatusCode == http.StatusTemporaryRedirect ||
		r.Code == minio.AuthorizationHeaderMalformed || r.Code == minio.InvalidRegion || r.Code == "IllegalLocationConstraintException"
}

// explain turns an error of minio-go into one for users, and reports whether
// the same request may yet succeed.
func (c *connection) explain(err error, bucket string, keys keys) (transient bool, _ error) {
	endpoint := c.endpoint
	response, answered := errors.AsType[minio.ErrorResponse](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, ErrConfig):
		return false, err
	case untrusted:
		return false, configErrorf("%w: if %s has a private certificate, name its authority in AWS_CA_BUNDLE", errors.Unwrap(err), endpoint)
	case errors.Is(err, http.ErrSchemeMismatch):
		return false, configErrorf("%s does not speak TLS: start AWS_ENDPOINT_URL with http://", endpoint)
	case !answered:
		return true, err
	}

	said := fmt.Sprintf("%s answered %d %q", endpoint, response.StatusCode, keys.redact(response.Code+": "+response.Error()))
	switch status, code := response.StatusCode, response.Code; {
	case code == minio.NoSuchKey:
		return false, fs.ErrNotExist
	case code == minio.NoSuchBucket:
		return false, configErrorf("%s has no bucket %q: create it, or check the name and AWS_ENDPOINT_URL", endpoint, bucket)
	case status == http.StatusPreconditionFailed, status == http.StatusRequestedRangeNotSatisfiable:
		return false, ErrChanged
	case code == "ConditionalRequestConflict":
		return false, errConflict
	case isExpired(response):
		return false, configErrorf("%s: the session token has expired; sign in again, or set new credentials", said)
	case isUnknownKey(response) && keys.token != "":
		return false, configErrorf("%s: check the credentials, whose session token may have expired", said)
	case isWrongRegion(response):
		return false, configErrorf("%s: set AWS_REGION to the bucket's region, and check AWS_ENDPOINT_URL", said)
	case code == "RequestTimeTooSkewed":
		return false, fmt.Errorf("%s: set this machine's clock", said)
	case status == http.StatusForbidden, status == http.StatusUnauthorized, code == minio.AccessDenied, isUnknownKey(response):
		return false, configErrorf("%s: check the credentials, and that they may list, read, write and delete here", said)
	case status == http.StatusNotImplemented, code == minio.NotImplemented:
		return false, fmt.Errorf("%w: %s: the server must support ListObjectsV2, copies and deletion in batches", errNotImplemented, said)
	case strings.Contains(response.Message, "HTTP request to an HTTPS server"):
		return false, configErrorf("%s speaks only TLS: start AWS_ENDPOINT_URL with https://", endpoint)
	default:
		// A proxy reports 499. One key's failure in a batch has no status.
		return status >= 499 && status != http.StatusInsufficientStorage || status == http.StatusRequestTimeout ||
			status == http.StatusTooManyRequests || code == "RequestTimeout" || code == "IncompleteBody" ||
			code == "InternalError" || code == "SlowDown", errors.New(said)
	}
}
