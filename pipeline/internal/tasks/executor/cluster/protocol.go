package cluster

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor/cluster/queue"
)

// keys names a namespace's keys and queues. The package comment lists them.
type keys string

func newKeys(namespace string) keys { return keys("embaudit:" + namespace + ":") }

func (k keys) slots() string                   { return string(k) + "slots" }
func (k keys) slot(n int) string               { return fmt.Sprintf("%sslot:%d", k, n) }
func (k keys) run(id string) string            { return string(k) + "run:" + id }
func (k keys) reports(id, token string) string { return k.run(id) + ":" + token }
func (k keys) notices() string                 { return string(k) + "bell" } // as every version calls it
func (k keys) queue(version, slot int) string  { return fmt.Sprintf("%sv%d:slot:%d", k, version, slot) }

// statusField holds the status in a slot's hash, as every version calls it.
const statusField = "card"

// A status is what a worker tells producers about itself. Every version must be
// able to read it, to say which workers it cannot use.
type status struct {
	executor.Worker
	Version  int
	Slot     int
	Epoch    string // random, since a counter would restart with Redis
	Draining bool
	Running  []string // attempts
	Advanced []string `json:",omitempty"` // those of them that have got on since the last status
}

// An envelope is one attempt at a task, as it travels in a queue.
type envelope struct {
	executor.Task
	run, token string
	serial     string
	epoch      string // of the one worker that may run it
}

const typePrefix = "embaudit:"

// id starts with the run and the token so that purges can match by prefix.
func (e envelope) id() string { return e.run + ":" + e.token + ":" + e.serial }

func (e envelope) message() queue.Message {
	// Headers must be UTF-8, and a name may quote a user's data.
	headers := map[string]string{"name": strconv.Quote(e.Name), "run": e.run, "token": e.token, "serial": e.serial, "epoch": e.epoch}
	return queue.Message{ID: e.id(), Type: typePrefix + e.Kind, Headers: headers, Payload: e.Payload}
}

func parseEnvelope(m queue.Message) envelope {
	h := m.Headers
	name, _ := strconv.Unquote(h["name"])
	return envelope{
		Task: executor.Task{Kind: strings.TrimPrefix(m.Type, typePrefix), Name: name, Payload: m.Payload},
		run:  h["run"], token: h["token"], serial: h["serial"], epoch: h["epoch"],
	}
}

// An event is what became of an attempt.
type event string

const (
	started   event = "started"
	succeeded event = "succeeded"
	failed    event = "failed"
	fatal     event = "fatal"
	returned  event = "returned"  // undone, through no fault of the task
	overtaken event = "overtaken" // by another attempt; only the producer knows this
)

// A report is an entry in a run's stream: a JSON head and a raw body.
type report struct {
	Attempt string
	Event   event
	Worker  executor.Worker
	Epoch   string
	Took    time.Duration  `json:",omitempty"` // by a task that succeeded
	Code    string         `json:",omitempty"` // of a fatal error
	Detail  []byte         `json:",omitempty"` // likewise
	Blame   executor.Blame `json:",omitempty"` // likewise
	body    []byte         // the reply, or the error's text
}

func parseReport(fields map[string]any) (r report, err error) {
	head, _ := fields["head"].(string)
	body, _ := fields["body"].(string)
	r.body = []byte(body)
	err = json.Unmarshal([]byte(head), &r)
	return r, err
}
