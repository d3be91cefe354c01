package s3

import (
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// refuse answers with an error as S3 does. The server drops the body for a HEAD.
func refuse(w http.ResponseWriter, status int, code, details string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code>%s</Error>", code, details)
}

// oblige grants any request.
func oblige(w http.ResponseWriter, r *http.Request) {
	switch query := r.URL.Query(); {
	case query.Has("list-type"):
		fmt.Fprint(w, "<ListBucketResult/>")
	case query.Has("delete"):
		fmt.Fprint(w, "<DeleteResult/>")
	default:
		serveObject(w, r, "text")
	}
}

func everyRequest(t *testing.T, c *Client) []error {
	_, stat := c.Stat(t.Context(), "s3://stat/key")
	_, _, get := c.Get(t.Context(), "s3://get/key")
	_, list := c.List(t.Context(), "s3://list", "")
	return []error{stat, get, list, c.Put(t.Context(), "s3://put/key", []byte("x"), true), c.Delete(t.Context(), "s3://delete/key")}
}

func TestAListingResumesAfterEach503(t *testing.T) {
	const pages = 8
	var requests atomic.Int32
	_, env := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1)%2 == 0 {
			refuse(w, http.StatusServiceUnavailable, "SlowDown", "")
			return
		}
		// Keys descend, as not every server sorts them.
		page, _ := strconv.Atoi(r.FormValue("continuation-token"))
		fmt.Fprintf(w, `<ListBucketResult><IsTruncated>%t</IsTruncated><NextContinuationToken>%d</NextContinuationToken>
			<Contents><Key>in/%[3]d</Key><ETag>"e"</ETag></Contents><CommonPrefixes><Prefix>in/%[3]d/</Prefix></CommonPrefixes>
			</ListBucketResult>`, page+1 < pages, page+1, pages-page)
	})
	objects, err := with(t, signed(env, "EMBAUDIT_S3_TIMEOUT=5s")...).Children(t.Context(), root+"/in")
	if err != nil || len(objects) != 2*pages || objects[0] != (Object{Key: "8", ETag: "e"}) || objects[2*pages-1].Key != "1/" {
		t.Errorf("got %v, %v", objects, err)
	}
}

func TestARequestMovesToTheRegionThatAnErrorNames(t *testing.T) {
	for name, answer := range map[string]func(http.ResponseWriter){
		"in a header": func(w http.ResponseWriter) {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			refuse(w, http.StatusMovedPermanently, "PermanentRedirect", "")
		},
		"in the body": func(w http.ResponseWriter) {
			refuse(w, http.StatusBadRequest, "AuthorizationHeaderMalformed", "<Region>eu-west-1</Region>")
		},
	} {
		for _, configured := range []string{"", "us-west-2"} {
			t.Run(name+" "+configured, func(t *testing.T) {
				var wrong atomic.Int32
				_, env := serve(t, func(w http.ResponseWriter, r *http.Request) {
					switch {
					case r.URL.Query().Has("location"):
						refuse(w, http.StatusForbidden, "AccessDenied", "")
					case strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/s3/"):
						oblige(w, r)
					default:
						wrong.Add(1)
						answer(w)
					}
				})
				client := with(t, signed(env, "AWS_REGION="+configured)...)
				check(t, errors.Join(everyRequest(t, client)...))
				wrong.Store(0)
				if err := errors.Join(everyRequest(t, client)...); err != nil || wrong.Load() > 0 {
					t.Errorf("%v, and %d requests went to the wrong region again", err, wrong.Load())
				}
			})
		}
	}
}

func TestRegionsThatNameEachOtherEndTheRequest(t *testing.T) {
	var requests atomic.Int32
	_, env := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusBadRequest, "AuthorizationHeaderMalformed", fmt.Sprintf("<Region>r-%d</Region>", requests.Add(1)%2))
	})
	_, _, err := with(t, signed(env)...).Get(t.Context(), root+"/key")
	wantConfigError(t, err, "AWS_REGION")
}

func TestObjectLockGetsItsChecksum(t *testing.T) {
	sum := md5.Sum([]byte("text"))
	var refused atomic.Int32
	_, env := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch got := r.Header.Get("Content-Md5"); {
		case strings.HasPrefix(r.URL.Path, "/plain/"):
			if got != "" {
				t.Error("a bucket without Object Lock paid for a checksum")
			}
		case got != base64.StdEncoding.EncodeToString(sum[:]):
			refused.Add(1)
			refuse(w, http.StatusBadRequest, "InvalidRequest",
				"<Message>Content-MD5 OR x-amz-checksum- HTTP header is required for Put Object requests with Object Lock parameters</Message>")
		}
	})
	client, text := with(t, signed(env)...), []byte("text")
	check(t, errors.Join(
		client.Replace(t.Context(), root+"/lease", text, ""), client.Put(t.Context(), root+"/shard", text, true),
		client.Put(t.Context(), root+"/result", text, false), client.Put(t.Context(), "s3://plain/shard", text, true)))
	if refused.Load() != 1 {
		t.Errorf("%d uploads were refused, want only the first", refused.Load())
	}
}

// S3 says that a key is missing only to those who may list the bucket.
func TestAMissingKeyIsToldFromAForbiddenOne(t *testing.T) {
	_, env := serve(t, func(w http.ResponseWriter, r *http.Request) {
		key := "mine/sealed"
		switch prefix := r.FormValue("prefix"); {
		case !strings.HasPrefix(prefix, "mine/"):
			refuse(w, http.StatusForbidden, "AccessDenied", "")
		case strings.HasPrefix(key, prefix):
			fmt.Fprintf(w, "<ListBucketResult><Contents><Key>%s</Key></Contents></ListBucketResult>", key)
		default:
			oblige(w, r)
		}
	})
	client := with(t, signed(env)...)
	for key, want := range map[string]error{
		"mine": fs.ErrNotExist, "mine/gone": fs.ErrNotExist, "mine/seal": fs.ErrNotExist, "mine/sealed": ErrConfig, "theirs/gone": ErrConfig,
	} {
		_, stat := client.Stat(t.Context(), root+"/"+key)
		_, _, get := client.Get(t.Context(), root+"/"+key)
		if !errors.Is(stat, want) || !errors.Is(get, want) {
			t.Errorf("%s: got %v and %v, want %v", key, stat, get, want)
		}
	}
}
