// Package e2e tests the real binaries as a cluster, with real servers, through
// faults. It lies here because it injects them in the queue, which is internal.
package e2e
