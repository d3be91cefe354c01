package report_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
)

// startFirefox returns a function that sends a command over Marionette, and returns the reply's value.
func startFirefox(t *testing.T) func(command string, parameters map[string]any) string {
	profile, addr := t.TempDir(), testserver.FreeAddr(t)
	_, port, _ := net.SplitHostPort(addr)
	testenv.WriteFile(t, filepath.Join(profile, "user.js"), `user_pref("marionette.port", `+port+`);
		user_pref("network.dns.disabled", true); user_pref("network.connectivity-service.enabled", false);`)
	var conn net.Conn
	testserver.Run(t, []string{testenv.Program(t, "firefox-esr"), "--headless", "--marionette", "--no-remote", "--profile", profile}, []string{"PATH=" + os.Getenv("PATH")},
		func() (err error) {
			conn, err = new(net.Dialer).DialContext(t.Context(), "tcp", addr)
			return err
		})
	replies := bufio.NewReader(conn)
	receive := func() []byte {
		var size int
		_, err := fmt.Fscanf(replies, "%d:", &size)
		message := make([]byte, size)
		if _, cut := io.ReadFull(replies, message); err != nil || cut != nil {
			t.Fatal(err, cut)
		}
		return message
	}
	receive() // its greeting
	send := func(command string, parameters map[string]any) string {
		t.Helper()
		message, _ := json.Marshal([]any{0, 1, command, parameters})
		_, _ = fmt.Fprintf(conn, "%d:%s", len(message), message)
		var reply [4]any
		if err := json.Unmarshal(receive(), &reply); err != nil || reply[2] != nil {
			t.Fatal(command, err, reply[2])
		}
		result, _ := reply[3].(map[string]any)
		return fmt.Sprint(result["value"])
	}
	send("WebDriver:NewSession", map[string]any{})
	t.Cleanup(func() {
		send("Marionette:Quit", map[string]any{})
		_, _ = io.Copy(io.Discard, conn)
	})
	return send
}

func TestMainPathsInFirefox(t *testing.T) {
	testenv.Slow(t)
	page := testenv.WriteFile(t, filepath.Join(t.TempDir(), "report.html"), string(render(t, small.audit())))
	send := startFirefox(t)
	want := func(expression, want string) {
		t.Helper()
		script := "const $ = (s) => document.querySelector(s); return String((" + expression + "))"
		if got := send("WebDriver:ExecuteScript", map[string]any{"script": script, "args": []any{}}); !strings.HasPrefix(got, want) {
			t.Errorf("%s\n got: %s\nwant: %s", expression, got, want)
		}
	}
	press := func(key string) {
		strokes := []any{map[string]any{"type": "keyDown", "value": key}, map[string]any{"type": "keyUp", "value": key}}
		send("WebDriver:PerformActions", map[string]any{"actions": []any{map[string]any{"type": "key", "id": "keys", "actions": strokes}}})
	}
	send("WebDriver:Navigate", map[string]any{"url": "file://" + page + "#ranking?class=class+1&concept=concept+3"})
	want(`[$("#chosen").textContent, !!$("#wealth path"), document.querySelectorAll("#plane [data-point]").length]`, "“concept 3” for “class 1”,true,200")
	want(`$("#piles [data-review]").click(), $("#place").textContent`, "Repeated row 1 of 2")
	press("d")
	want(`[$("#opened").open, $("#opened-id").textContent]`, "true,id 21")
	want(`$("#close").click(), $("#opened").open`, "false")
	send("WebDriver:Refresh", map[string]any{})
	want(`$("#decided").textContent`, "Decided so far: 0 to keep, 0 to relabel, 1 to drop.")
	want(`$("#rows a").click(), $("#explanation h4").textContent`, "Why it scores as class 0")
}
