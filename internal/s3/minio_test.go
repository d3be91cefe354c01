package s3

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
)

const root = "s3://" + testserver.Bucket

func TestRealServer(t *testing.T) {
	testenv.Slow(t)
	server := testserver.StartMinIO(t, testserver.Options{TLS: true})
	data := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	direct := with(t, server.Env()...)
	check(t, direct.Put(t.Context(), root+"/big", data, false))
	proxied := func(t *testing.T) (*Client, *testserver.Proxy) {
		proxy := testserver.StartProxy(t, server.Addr)
		return with(t, server.EnvVia(proxy.Addr)...), proxy
	}

	t.Run("a cut download is resumed", func(t *testing.T) {
		client, proxy := proxied(t)
		proxy.Limit(200_000)
		if got, _, err := client.Get(t.Context(), root+"/big"); err != nil || !bytes.Equal(got, data) {
			t.Errorf("got %d bytes, %v", len(got), err)
		}
	})

	t.Run("versions are never spliced", func(t *testing.T) {
		client, proxy := proxied(t)
		proxy.Limit(200_000)
		for name, change := range map[string]func() error{
			"replaced": func() error { return direct.Put(t.Context(), root+"/moving", data[1:], false) },
			"deleted":  func() error { return direct.Delete(t.Context(), root+"/moving") },
		} {
			check(t, direct.Put(t.Context(), root+"/moving", data, false))
			object, err := client.Stat(t.Context(), root+"/moving")
			check(t, err)
			r := client.Range(t.Context(), root+"/moving", object, 0, object.Size)
			_, err = io.ReadFull(r, make([]byte, 1000))
			check(t, errors.Join(err, change()))
			if _, err := io.ReadAll(r); !errors.Is(err, ErrChanged) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	})

	t.Run("every request outlasts a restart of 11 seconds", func(t *testing.T) {
		server.Stop()
		var requests errgroup.Group
		requests.Go(func() error { return direct.Put(t.Context(), root+"/new", data, true) })
		requests.Go(func() error { return direct.Delete(t.Context(), root+"/moving") })
		requests.Go(func() error { _, err := direct.Stat(t.Context(), root+"/big"); return err })
		requests.Go(func() error { _, err := direct.List(t.Context(), root, ""); return err })
		requests.Go(func() error { _, _, err := direct.Get(t.Context(), root+"/big"); return err })
		time.Sleep(11 * time.Second)
		server.Start()
		check(t, requests.Wait())
		if got, _, err := direct.Get(t.Context(), root+"/new"); err != nil || !bytes.Equal(got, data) {
			t.Errorf("the upload reads back as %d bytes, %v", len(got), err)
		}
	})

	t.Run("conditional writes", func(t *testing.T) {
		replace := func(text, etag string) error { return direct.Replace(t.Context(), root+"/lease", []byte(text), etag) }
		check(t, replace("first", ""))
		_, etag, err := direct.Get(t.Context(), root+"/lease")
		check(t, errors.Join(err, replace("second", etag)))
		for _, stale := range []string{"", etag} {
			if err := replace("third", stale); !errors.Is(err, ErrChanged) {
				t.Errorf("with the ETag %q: %v", stale, err)
			}
		}
	})

	t.Run("the region is found", func(t *testing.T) {
		_, err := with(t, append(server.Env(), "AWS_REGION=")...).Stat(t.Context(), root+"/big")
		check(t, err)
	})

	// Only a read gets this answer: MinIO resets a connection that brings a body.
	t.Run("plain HTTP is refused", func(t *testing.T) {
		_, _, err := with(t, append(server.Env(), "AWS_ENDPOINT_URL=http://"+server.Addr)...).Get(t.Context(), root+"/big")
		wantConfigError(t, err, "https://")
	})

	for _, c := range []struct{ setting, bucket, want string }{
		{"AWS_CA_BUNDLE=", root, "AWS_CA_BUNDLE"},
		{"AWS_SECRET_ACCESS_KEY=" + secret, root, "check the credentials"},
		{"AWS_ACCESS_KEY_ID=" + secret, root, "check the credentials"},
		{"EMBAUDIT_S3_AUTH=anonymous", root, "check the credentials"},
		{"AWS_REGION=us-east-1", "s3://misspelt", `no bucket "misspelt"`},
		{"AWS_REGION=", "s3://misspelt", `no bucket "misspelt"`},
	} {
		t.Run("refused with "+c.want, func(t *testing.T) {
			client := with(t, append(server.Env(), c.setting)...)
			_, _, err := client.Get(t.Context(), c.bucket+"/big")
			wantConfigError(t, err, c.want)
			_, err = client.List(t.Context(), c.bucket, "")
			wantConfigError(t, err, c.want)
			wantConfigError(t, client.Put(t.Context(), c.bucket+"/x", []byte("x"), false), c.want)
			wantConfigError(t, client.Delete(t.Context(), c.bucket+"/x"), c.want)
		})
	}
}
