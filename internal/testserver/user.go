package testserver

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"

	"github.com/minio/minio-go/v7/pkg/signer"
)

// AddUser makes a user who may do what an IAM policy allows,
// and returns Env with that user's keys. The server must not use TLS.
func (m *MinIO) AddUser(name, policy string) []string {
	m.t.Helper()
	secret := name + "-secret-key"
	// Of the admin API's ways to add a user, only an import needs no encryption.
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	for file, entry := range map[string]string{
		"policies":      policy,
		"users":         fmt.Sprintf(`{"secretKey": %q, "status": "enabled"}`, secret),
		"user_mappings": fmt.Sprintf(`{"version": 1, "policy": %q}`, name),
	} {
		w, err := files.Create("iam-assets/" + file + ".json")
		must(m.t, err)
		fmt.Fprintf(w, "{%q: %s}", name, entry)
	}
	must(m.t, files.Close())

	request, err := http.NewRequestWithContext(m.t.Context(), http.MethodPut, "http://"+m.Addr+"/minio/admin/v3/import-iam", &archive)
	must(m.t, err)
	request.Header.Set("X-Amz-Content-Sha256", fmt.Sprintf("%x", sha256.Sum256(archive.Bytes())))
	response, err := http.DefaultClient.Do(signer.SignV4(*request, m.User, m.Password, "", m.Region))
	must(m.t, err)
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		m.t.Fatalf("adding the user %s: %s %s", name, response.Status, body)
	}
	return append(m.Env(), "AWS_ACCESS_KEY_ID="+name, "AWS_SECRET_ACCESS_KEY="+secret)
}
