package storage

import (
	"path/filepath"
	"strings"
)

const scheme = "s3://"

// IsS3 reports whether location is in S3 rather than on a local disk.
func IsS3(location string) bool { return strings.HasPrefix(location, scheme) }

// Join appends slash-separated elements to a location, skipping empty ones.
// A local result is cleaned. An S3 result is not, as "." and ".." are ordinary
// characters there.
func Join(location string, elem ...string) string {
	if !IsS3(location) {
		return filepath.Join(append([]string{location}, elem...)...)
	}
	for _, e := range elem {
		if e != "" {
			location = strings.TrimSuffix(location, "/") + "/" + e
		}
	}
	return location
}

// Dir returns the folder that holds location. A bucket is its own folder.
func Dir(location string) string {
	if !IsS3(location) {
		return filepath.Dir(filepath.Clean(location))
	}
	path := strings.TrimRight(location[len(scheme):], "/")
	if i := strings.LastIndexByte(path, '/'); i >= 0 {
		path = path[:i]
	}
	return scheme + path
}

// Abs returns a location that does not depend on the working folder.
func Abs(location string) (string, error) {
	if IsS3(location) {
		return location, nil
	}
	return filepath.Abs(location)
}
