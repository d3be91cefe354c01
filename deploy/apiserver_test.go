package deploy

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
)

func TestOnAnAPIServer(t *testing.T) {
	testenv.Slow(t)
	kubectl, config := startAPIServer(t)
	must := func(args ...string) string {
		t.Helper()
		out, err := kubectl(args...)
		if err != nil {
			t.Fatalf("kubectl %q: %v\n%s", args, err, out)
		}
		return out
	}
	must("create", "namespace", "audits")
	must("label", "namespace", "audits", "pod-security.kubernetes.io/warn=restricted")
	dryRun := func(args ...string) []string {
		return append([]string{"apply", "--namespace=audits", "--server-side", "--dry-run=server", "--warnings-as-errors"}, args...)
	}
	for _, dir := range []string{"deploy/k8s", documentedOverlay(t)} {
		out := must(dryRun("-k", dir)...)
		for _, kind := range []string{"deployment.apps/embaudit-worker", "deployment.apps/embaudit-redis", "job.batch/embaudit-first", "cronjob.batch/embaudit"} {
			if !strings.Contains(out, kind+" serverside-applied") {
				t.Errorf("%s has no %s:\n%s", dir, kind, out)
			}
		}
	}

	// The same check must catch a mistake.
	manifests := must("kustomize", "deploy/k8s")
	for right, wrong := range map[string]string{
		"allowPrivilegeEscalation: false": "allowPrivilegeEscalation: true",
		"restartPolicy: Never":            "restartPolicy: Always",
		"readinessProbe:":                 "readynessProbe:",
	} {
		broken := filepath.Join(t.TempDir(), "broken.yaml")
		check(t, os.WriteFile(broken, []byte(strings.ReplaceAll(manifests, right, wrong)), 0o600))
		if _, err := kubectl(dryRun("-f", broken)...); err == nil {
			t.Errorf("the server accepted %q", wrong)
		}
	}

	t.Run("a pod on a lost node is replaced", func(t *testing.T) {
		testserver.Run(t, []string{
			testenv.Program(t, "kube-controller-manager"), "--kubeconfig", config, "--controllers=job", "--leader-elect=false", "--secure-port=0",
		}, nil, func() error { return nil })
		must("apply", "--namespace=audits", "-k", "deploy/k8s")
		awaitPods := func(n int) (names []string) {
			for deadline := time.Now().Add(time.Minute); len(names) < n; time.Sleep(time.Second) {
				if time.Now().After(deadline) {
					t.Fatalf("the Job has the pods %v, want %d", names, n)
				}
				names = strings.Fields(must("get", "pods", "--namespace=audits", "--selector", jobLabel, "--output=jsonpath={.items[*].metadata.name}"))
			}
			return names
		}
		// The pod is evicted from a node that never confirms its end.
		pod := awaitPods(1)[0]
		binding := fmt.Sprintf("{apiVersion: v1, kind: Binding, metadata: {name: %s}, target: {kind: Node, name: lost}}", pod)
		must("create", "--namespace=audits", "--filename", testenv.WriteFile(t, filepath.Join(t.TempDir(), "binding.yaml"), "---\n"+binding))
		must("delete", "pod", "--namespace=audits", "--wait=false", "--grace-period=1", pod)
		awaitPods(2)
	})
}

// documentedOverlay writes out the files that docs/kubernetes.md shows.
func documentedOverlay(t *testing.T) string {
	dir := t.TempDir()
	check(t, os.CopyFS(filepath.Join(dir, "deploy/k8s"), os.DirFS("k8s")))
	check(t, os.Mkdir(filepath.Join(dir, "deploy/nightly"), 0o700))
	page := readFile(t, testenv.Root(), "docs/kubernetes.md")
	for _, file := range regexp.MustCompile("(?s)```yaml\n# (deploy/nightly/\\S+)\n(.*?)```").FindAllSubmatch(page, -1) {
		check(t, os.WriteFile(filepath.Join(dir, string(file[1])), file[2], 0o600))
	}
	return filepath.Join(dir, "deploy/nightly")
}

// startAPIServer runs etcd and kube-apiserver on loopback, and returns a kubectl and a kubeconfig that know no other cluster.
func startAPIServer(t *testing.T) (kubectl func(args ...string) (string, error), config string) {
	etcd, apiserver := testenv.Program(t, "etcd"), testenv.Program(t, "kube-apiserver")
	dir := t.TempDir()
	cert, key, _ := testserver.Certificate(t, dir)
	clients, peers, addr := "http://"+testserver.FreeAddr(t), "http://"+testserver.FreeAddr(t), testserver.FreeAddr(t)
	host, port, _ := net.SplitHostPort(addr)

	tokens, config := filepath.Join(dir, "tokens.csv"), filepath.Join(dir, "kubeconfig")
	check(t, os.WriteFile(tokens, []byte("test-token,tester,1,system:masters\n"), 0o600))
	check(t, os.WriteFile(config, fmt.Appendf(nil, `
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: test, user: {token: test-token}}]
`, addr, cert), 0o600))
	kubectl = func(args ...string) (string, error) {
		out, err := output(t, "kubectl", append([]string{"--kubeconfig", config}, args...)...)
		return string(out), err
	}

	testserver.Run(t, []string{
		etcd, "--data-dir", t.TempDir(), "--unsafe-no-fsync", "--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default=" + peers,
	}, nil, func() error { return get(clients + "/health") })
	testserver.Run(t, []string{
		apiserver, "--etcd-servers", clients, "--bind-address", host, "--advertise-address", host, "--secure-port", port,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24", "--token-auth-file", tokens,
		"--tls-cert-file", cert, "--tls-private-key-file", key, "--service-account-issuer", "https://" + addr,
		"--service-account-key-file", key, "--service-account-signing-key-file", key,
	}, nil, func() error {
		if out, err := kubectl("get", "--raw", "/readyz"); err != nil {
			time.Sleep(time.Second) // kubectl is costly to start
			return fmt.Errorf("%w: %s", err, out)
		}
		return nil
	})
	return kubectl, config
}

func get(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	return nil
}
