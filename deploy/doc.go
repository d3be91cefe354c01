// Package deploy has no code. Its tests check the Dockerfile, the Compose file,
// the Kubernetes manifests and the demo script against the real programs.
package deploy
