// Package queuetest lets tests watch the queue and inject faults in it, without
// knowing how asynq keeps its tasks.
package queuetest

import (
	"bufio"
	"io"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor/cluster/queue"
)

// A Tap relays connections to Redis and reads the commands on their way.
type Tap struct {
	Addr  string
	Twice atomic.Bool // deliver every message twice

	target  string
	watcher Watcher
}

// A Watcher is told of commands before Redis gets them, and holds back their
// connection for as long as it takes. It is called concurrently.
type Watcher interface {
	Sending(queue.Message)
	Calling(scriptArgs []string) // any other script
}

// StartTap relays a new loopback address to target until the test ends.
func StartTap(tb testing.TB, target string, w Watcher) *Tap {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = listener.Close() })
	t := &Tap{Addr: listener.Addr().String(), target: target, watcher: w}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go t.relay(client)
		}
	}()
	return t
}

func (t *Tap) relay(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", t.target)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	commands := bufio.NewReader(client)
	for args, err := readCommand(commands); err == nil; args, err = readCommand(commands) {
		if len(args) > 3 && strings.HasPrefix(args[0], "eval") {
			t.inspect(args)
		}
		if _, err := server.Write(encodeCommand(args)); err != nil {
			return
		}
	}
}

var taskKey = regexp.MustCompile(`^asynq:\{.*\}:t:`)

// inspect knows asynq's enqueue by its form: EVAL, script, 2, task key, list,
// message, ID, time.
func (t *Tap) inspect(args []string) {
	if len(args) != 8 || !taskKey.MatchString(args[3]) {
		t.watcher.Calling(args[3:])
		return
	}
	m := decodeMessage([]byte(args[5]))
	t.watcher.Sending(m)
	if !t.Twice.Load() {
		return
	}
	// The copy's ID keeps its start, by which it is purged, and its length, which
	// the encoding states. Senders use no lower-case letter there.
	last := strings.LastIndex(m.ID, ":") + 1
	other := m.ID[:last] + string(m.ID[last]-'0'+'a') + m.ID[last+1:]
	again := slices.Clone(args)
	for i := range again {
		again[i] = strings.ReplaceAll(again[i], m.ID, other)
	}
	if server, err := net.Dial("tcp", t.target); err == nil {
		defer server.Close()
		_, _ = server.Write(encodeCommand(again))
		_, _ = bufio.NewReader(server).ReadString('\n')
	}
}

// decodeMessage reads asynq's TaskMessage, whose Go type is not exported.
func decodeMessage(data []byte) queue.Message {
	const typ, payload, id, headers = 1, 2, 3, 15
	f := textFields(data)
	m := queue.Message{ID: first(f[id]), Type: first(f[typ]), Payload: []byte(first(f[payload])), Headers: map[string]string{}}
	for _, entry := range f[headers] {
		pair := textFields([]byte(entry))
		m.Headers[first(pair[1])] = first(pair[2])
	}
	return m
}

func first(values []string) string { return append(values, "")[0] }

// textFields returns the length-delimited fields of a protocol buffer.
func textFields(data []byte) map[protowire.Number][]string {
	fields := map[protowire.Number][]string{}
	for number, typ, size := protowire.ConsumeField(data); size > 0; number, typ, size = protowire.ConsumeField(data) {
		if typ == protowire.BytesType {
			value, _ := protowire.ConsumeString(data[protowire.SizeTag(number):])
			fields[number] = append(fields[number], value)
		}
		data = data[size:]
	}
	return fields
}
