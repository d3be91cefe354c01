package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/minio/minio-go/v7"
	"gopkg.in/ini.v1"
)

// addressing is how a bucket's address is made.
type addressing struct {
	endpoint        *url.URL
	lookup          minio.BucketLookupType
	fips, dualStack bool // among AWS's own addresses
}

func addressingOf(settings aws.Config) (a addressing, err error) {
	own := endpointOf(settings, "S3")
	if a.endpoint, err = parseEndpoint(cmp.Or(own, "https://s3.amazonaws.com")); err != nil {
		return a, err
	}
	var fips aws.FIPSEndpointState
	var dualStack aws.DualStackEndpointState
	var block map[string]string
	for _, source := range settings.ConfigSources { // the variables come first
		switch s := source.(type) {
		case config.EnvConfig:
			fips, dualStack = s.UseFIPSEndpoint, s.UseDualStackEndpoint
		case config.SharedConfig:
			fips, dualStack, block = cmp.Or(fips, s.UseFIPSEndpoint), cmp.Or(dualStack, s.UseDualStackEndpoint), s3Block(s.Profile)
		}
	}
	a.fips = fips == aws.FIPSEndpointStateEnabled && own == ""
	a.dualStack = dualStack == aws.DualStackEndpointStateEnabled || dualStack == 0 && strings.EqualFold(block["use_dualstack_endpoint"], "true")
	if a.fips && settings.Region == "" {
		return a, errors.New("a FIPS endpoint needs a region: set AWS_REGION")
	}
	style := cmp.Or(block["addressing_style"], "auto")
	lookup, known := map[string]minio.BucketLookupType{"auto": minio.BucketLookupAuto, "virtual": minio.BucketLookupDNS, "path": minio.BucketLookupPath}[style]
	if a.lookup = lookup; !known {
		return a, fmt.Errorf("the AWS profile's addressing_style is %q: use auto, virtual or path", style)
	}
	return a, nil
}

// host returns the server's name for a region. minio-go fills that in for all of AWS's but the FIPS ones.
func (a addressing) host(region string) string {
	switch {
	case !a.fips:
		return a.endpoint.Host
	case a.dualStack:
		return "s3-fips.dualstack." + region + ".amazonaws.com"
	}
	return "s3-fips." + region + ".amazonaws.com"
}

// s3Block returns the settings that a profile nests under "s3 =". The SDK passes over those.
func s3Block(profile string) map[string]string {
	block, profile := map[string]string{}, cmp.Or(profile, config.DefaultSharedConfigProfile)
	file, err := ini.LoadSources(ini.LoadOptions{Loose: true, AllowNestedValues: true, SkipUnrecognizableLines: true},
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), config.DefaultSharedConfigFilename()))
	if err != nil { // the SDK has read it, and is the judge of its syntax
		return block
	}
	for _, section := range []string{profile, "profile " + profile} {
		for _, line := range file.Section(section).Key("s3").NestedValues() {
			name, value, _ := strings.Cut(line, "=")
			block[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	return block
}

// endpointOf returns the address that the variables, or else the profile, give for a service.
func endpointOf(settings aws.Config, service string) string {
	var variables, profile string
	for _, source := range settings.ConfigSources {
		switch s := source.(type) {
		case config.EnvConfig:
			own, _, _ := s.GetServiceBaseEndpoint(context.Background(), service)
			variables = cmp.Or(own, s.BaseEndpoint)
		case config.SharedConfig:
			own, _, _ := s.GetServiceBaseEndpoint(context.Background(), service)
			profile = cmp.Or(own, s.BaseEndpoint)
		}
	}
	return cmp.Or(variables, profile)
}

// parseEndpoint never quotes its argument, which may hold a password.
func parseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" {
		return nil, errors.New("AWS_ENDPOINT_URL must be http://HOST[:PORT] or https://HOST[:PORT], without a user, password or path")
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host}, nil
}
