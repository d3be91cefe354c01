// Package testserver runs real servers on loopback for the length of a test,
// and lets the test take them away.
package testserver

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// A Process is a server that can be killed and started again at the same address.
type Process struct {
	t      testing.TB
	argv   []string
	env    []string
	ready  func() error
	log    string
	cmd    *exec.Cmd
	exited chan struct{}
}

// Run starts a program with env as its whole environment, waits until ready
// returns nil, and kills the program when the test ends.
func Run(t testing.TB, argv, env []string, ready func() error) *Process {
	t.Helper()
	p := &Process{t: t, argv: argv, env: append([]string{"HOME=" + t.TempDir()}, env...), ready: ready}
	p.log = filepath.Join(t.TempDir(), "log")
	t.Cleanup(p.Stop)
	p.Start()
	return p
}

// Start starts a stopped server again and waits until it answers.
func (p *Process) Start() {
	p.t.Helper()
	log, err := os.Create(p.log)
	must(p.t, err)
	defer log.Close()
	cmd, exited := exec.Command(p.argv[0], p.argv[1:]...), make(chan struct{})
	cmd.Env, cmd.Stdout, cmd.Stderr = p.env, log, log
	must(p.t, cmd.Start())
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()

	deadline := time.After(2 * time.Minute)
	for err := p.ready(); err != nil; err = p.ready() {
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		output, _ := os.ReadFile(p.log)
		p.t.Fatalf("%s did not come up: %v\n%s", p.argv[0], err, output)
	}
}

// Stop kills the server, as a crash would.
func (p *Process) Stop() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill()
		<-p.exited
		p.cmd = nil
	}
}

// FreeAddr returns a loopback host:port that nothing listens on.
func FreeAddr(t testing.TB) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer l.Close()
	return l.Addr().String()
}

// Options says how a server is secured.
type Options struct {
	TLS            bool   // with a self-signed certificate, in the server's CAFile
	User, Password string // Redis is open without them; MinIO has defaults
	Region         string // MinIO then accepts no other
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
