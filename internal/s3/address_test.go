package s3

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

// Signing an address makes no request.
func TestAddressesFollowTheSettings(t *testing.T) {
	mock, env := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a request for %s", r.URL) })
	const aws = "AWS_ENDPOINT_URL="
	for _, c := range []struct{ variables, profile, want string }{
		{"", "", mock + "/audits/key"},
		{"AWS_ENDPOINT_URL=https://store.test", "s3 =\n  addressing_style = virtual", "https://audits.store.test/key"},
		{aws, "", "https://audits.s3.eu-west-1.amazonaws.com/key"},
		{aws, "s3 =\n\tmax_queue_size = 9\n\taddressing_style=path", "https://s3.eu-west-1.amazonaws.com/audits/key"},
		{aws + " AWS_USE_DUALSTACK_ENDPOINT=true", "", "https://audits.s3.dualstack.eu-west-1.amazonaws.com/key"},
		{aws, "s3 =\n  use_dualstack_endpoint = true", "https://audits.s3.dualstack.eu-west-1.amazonaws.com/key"},
		{aws + " AWS_USE_DUALSTACK_ENDPOINT=false", "use_dualstack_endpoint = true", "https://audits.s3.eu-west-1.amazonaws.com/key"},
		{aws + " AWS_USE_FIPS_ENDPOINT=true AWS_REGION=us-west-2", "", "https://audits.s3-fips.us-west-2.amazonaws.com/key"},
		{aws + " AWS_REGION=us-gov-west-1", "use_fips_endpoint = true\nuse_dualstack_endpoint = true", "https://audits.s3-fips.dualstack.us-gov-west-1.amazonaws.com/key"},
		{"AWS_USE_FIPS_ENDPOINT=true", "", mock + "/audits/key"},
		{aws + " AWS_USE_FIPS_ENDPOINT=true AWS_REGION=", "", "set AWS_REGION"},
		{"", "s3 =\n  addressing_style = dns", "use auto, virtual or path"},
	} {
		for section, name := range map[string]string{"default": "", "profile work": "work"} {
			t.Run(c.want, func(t *testing.T) {
				file := write(t, "[profile other]\ns3 =\n  addressing_style = wrong\n["+section+"]\n"+c.profile+"\noutput = json\n")
				conn, err := with(t, append(signed(env, "AWS_REGION=eu-west-1", "AWS_CONFIG_FILE="+file, "AWS_PROFILE="+name), strings.Fields(c.variables)...)...).connection()
				if !strings.HasPrefix(c.want, "http") {
					wantConfigError(t, err, c.want)
					return
				}
				check(t, err)
				s, err := conn.session(t.Context(), "audits")
				check(t, err)
				address, err := s.PresignedGetObject(t.Context(), "audits", "key", time.Minute, nil)
				check(t, err)
				if address.RawQuery = ""; address.String() != c.want {
					t.Errorf("got %s", address)
				}
			})
		}
	}
}
