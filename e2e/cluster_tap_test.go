package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// A tap relays connections to Redis and reads the commands on their way. It can
// hold a worker at the very start of a task, which keeps that task's stage from
// ending. So a fault strikes mid-stage however fast or slow the machine is.
type tap struct {
	tb   testing.TB
	addr string

	mu       sync.Mutex
	kinds    map[string]string // of each attempt queued
	picks    map[string]string // of those that are greedy rounds
	starts   map[string]int    // of each attempt
	ambushes []*ambush
	twice    bool // queue every task twice
}

// An ambush waits for the nth start of a task of one kind.
type ambush struct {
	kind     string
	pick     string // of a greedy round, if it matters
	nth      int
	attempt  string // once sprung
	worker   chan string
	released chan struct{}
	release  func()
}

func startTap(tb testing.TB, target string) *tap {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = listener.Close() })
	t := &tap{tb: tb, addr: listener.Addr().String(), kinds: map[string]string{}, picks: map[string]string{}, starts: map[string]int{}}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go t.relay(client, target)
		}
	}()
	return t
}

func (t *tap) ambush(kind string, nth int) *ambush { return t.lay(&ambush{kind: kind, nth: nth}) }

// ambushPick waits for the greedy round of a pick, counted from 1.
func (t *tap) ambushPick(pick int) *ambush {
	return t.lay(&ambush{kind: "gain", pick: strconv.Itoa(pick), nth: 1})
}

func (t *tap) lay(a *ambush) *ambush {
	a.worker, a.released = make(chan string, 1), make(chan struct{})
	a.release = sync.OnceFunc(func() { close(a.released) })
	t.tb.Cleanup(a.release)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ambushes = append(t.ambushes, a)
	return a
}

func (t *tap) relay(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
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
			t.inspect(args, target)
		}
		if _, err := server.Write(encodeCommand(args)); err != nil {
			return
		}
	}
}

var (
	taskKey  = regexp.MustCompile(`^asynq:\{.*\}:t:(.*)`)
	taskType = regexp.MustCompile(`embaudit:([a-z-]+)`)
	taskPick = regexp.MustCompile(`"gain for pick (\d+)"`)
)

// inspect recognises two scripts by their arguments: asynq's enqueue (script,
// 2, task key, list, message, ID, time) and a worker's report (script, 2, run
// key, stream, token, expiry, head, body).
func (t *tap) inspect(args []string, target string) {
	if key := taskKey.FindStringSubmatch(args[3]); key != nil && len(args) == 8 {
		t.queued(key[1], args, target)
		return
	}
	var head struct {
		Attempt, Event string
		Worker         struct{ Name string }
	}
	if len(args) == 9 && json.Unmarshal([]byte(args[7]), &head) == nil && head.Event == "started" {
		for _, a := range t.started(head.Attempt, head.Worker.Name) {
			<-a.released
		}
	}
}

func (t *tap) queued(id string, args []string, target string) {
	t.mu.Lock()
	t.kinds[id] = taskType.FindStringSubmatch(args[5])[1]
	if pick := taskPick.FindStringSubmatch(args[5]); pick != nil {
		t.picks[id] = pick[1]
	}
	twice := t.twice
	t.mu.Unlock()
	if !twice {
		return
	}
	// The same attempt under another asynq ID, of the same length to keep the
	// message's encoding valid.
	serial := strings.LastIndex(id, ":") + 1
	other := id[:serial] + string(id[serial]-'0'+'a') + id[serial+1:]
	twin := slices.Clone(args)
	for i := range twin {
		twin[i] = strings.ReplaceAll(twin[i], id, other)
	}
	if server, err := net.Dial("tcp", target); err == nil {
		defer server.Close()
		_, _ = server.Write(encodeCommand(twin))
		_, _ = bufio.NewReader(server).ReadString('\n')
	}
}

// started counts a start, and returns the ambushes that hold it. A report that
// waits so long that its worker repeats it is held again.
func (t *tap) started(id, worker string) (holding []*ambush) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.starts[id]++
	for _, a := range t.ambushes {
		if a.kind != t.kinds[id] || a.pick != "" && a.pick != t.picks[id] {
			continue
		}
		if t.starts[id] == 1 {
			if a.nth--; a.nth == 0 {
				a.attempt = id
				a.worker <- worker
			}
		}
		if a.attempt == id {
			holding = append(holding, a)
		}
	}
	return holding
}

func readCommand(r *bufio.Reader) ([]string, error) {
	var count, size int
	if _, err := fmt.Fscanf(r, "*%d\n", &count); err != nil {
		return nil, err
	}
	args := make([]string, count)
	for i := range args {
		if _, err := fmt.Fscanf(r, "$%d\n", &size); err != nil {
			return nil, err
		}
		arg := make([]byte, size+len("\r\n"))
		if _, err := io.ReadFull(r, arg); err != nil {
			return nil, err
		}
		args[i] = string(arg[:size])
	}
	return args, nil
}

func encodeCommand(args []string) []byte {
	b := fmt.Appendf(nil, "*%d\r\n", len(args))
	for _, arg := range args {
		b = fmt.Appendf(b, "$%d\r\n%s\r\n", len(arg), arg)
	}
	return b
}
