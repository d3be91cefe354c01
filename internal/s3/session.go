package s3

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// A connection is what a process knows of its S3 server.
type connection struct {
	addressing
	transport *http.Transport
	region    string // as configured; if empty, minio-go asks
	keys      keySource
	patience  time.Duration
	warned    atomic.Bool // of the current outage

	mu       sync.Mutex
	sessions map[string]session // by bucket
}

// A session makes requests to one bucket, in the way that its answers so far have asked for.
type session struct {
	*minio.Core // made for these keys and this region
	keys        keys
	region      string
	needsMD5    bool
}

// maxAdjustments allows for new keys, another region and a checksum.
const maxAdjustments = 3

// attempt makes a request, and repeats it at once if the answer says how to do
// better. It returns the last error with the keys that met it.
func (c *connection) attempt(ctx context.Context, bucket string, request func(session) error) (keys, error) {
	var last session
	var err error
	for range 1 + maxAdjustments {
		s, failure := c.session(ctx, bucket)
		if failure != nil {
			return keys{}, failure
		}
		if s == last {
			break
		}
		if last, err = s, request(s); err == nil || !c.adjust(bucket, s, minio.ToErrorResponse(err)) {
			break
		}
	}
	return last.keys, err
}

func (c *connection) session(ctx context.Context, bucket string) (session, error) {
	keys, err := c.keys.get(ctx)
	if err != nil {
		return session{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	s, known := c.sessions[bucket]
	if !known {
		s.region = c.region
	}
	if s.Core == nil || s.keys != keys {
		s.keys = keys
		s.Core, err = minio.NewCore(c.host(s.region), &minio.Options{
			Creds:        credentials.NewStaticV4(keys.id, keys.secret, keys.token),
			Secure:       c.endpoint.Scheme == "https",
			Transport:    c.transport,
			Region:       s.region,
			BucketLookup: c.lookup,
			// minio-go gives up within seconds and retries neither a cut body nor
			// the look-up of a bucket's region, so all retrying is done here.
			MaxRetries: 1,
		})
		if err != nil {
			return session{}, configError{err}
		}
		s.SetS3EnableDualstack(c.dualStack) // not by default: private endpoints in a VPC serve only the plain names
		c.sessions[bucket] = s
	}
	return s, nil
}

// adjust changes the bucket's next session as a refusal suggests, and reports whether it does suggest anything.
func (c *connection) adjust(bucket string, used session, refusal minio.ErrorResponse) bool {
	if isExpired(refusal) || isUnknownKey(refusal) {
		c.keys.forget(used.keys)
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.sessions[bucket]
	switch {
	case isWrongRegion(refusal) && refusal.Region != "" && refusal.Region != used.region:
		s.Core, s.region = nil, refusal.Region
	// Object Lock demands a checksum. MD5 is the one that all servers take, and too slow to send unasked.
	case refusal.StatusCode == http.StatusBadRequest && strings.Contains(strings.ToLower(refusal.Message), "content-md5"):
		s.needsMD5 = true
	default:
		return false
	}
	c.sessions[bucket] = s
	return true
}
