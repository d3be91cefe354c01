// Package findings says what the data consists of, and gives each row its findings.
package findings
