package cluster

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hibiken/asynq"

	"github.com/embaudit/embaudit/pipeline/internal/executor"
)

// keys names a namespace's keys and queues. The package comment lists them.
type keys string

func newKeys(namespace string) keys { return keys("embaudit:" + namespace + ":") }

func (k keys) slots() string                   { return string(k) + "slots" }
func (k keys) slot(n int) string               { return fmt.Sprintf("%sslot:%d", k, n) }
func (k keys) run(id string) string            { return string(k) + "run:" + id }
func (k keys) reports(id, token string) string { return k.run(id) + ":" + token }
func (k keys) bell() string                    { return string(k) + "bell" }
func (k keys) sharedQueue(version int) string  { return fmt.Sprintf("%sv%d:shared", k, version) }
func (k keys) slotQueue(version, n int) string { return fmt.Sprintf("%sv%d:slot:%d", k, version, n) }

// asynqKey names one of asynq's own keys. Its API can neither delete a task
// that a dead worker holds nor wait for a queue to fill.
func asynqKey(queue, name string) string { return "asynq:{" + queue + "}:" + name }

// The bell's messages are one of these, then an argument.
const (
	ringTasks  = "tasks:"  // of this version were queued
	ringRecall = "recall:" // the tasks that bear this token
)

// A card is what a worker tells producers about itself. Every version must be
// able to read it, to say which workers it cannot use.
type card struct {
	executor.Worker
	Version  int
	Slot     int
	Epoch    string // random, since a counter would restart with Redis
	Draining bool
	Running  []string // attempts
}

// An envelope is one attempt at a task, as it travels in a queue.
type envelope struct {
	executor.Task
	run, token string
	serial     string
	epoch      string // of the one worker that may run it, if any
}

const typePrefix = "embaudit:"

// id starts with the run and the token so that purges can match by prefix.
func (e envelope) id() string { return e.run + ":" + e.token + ":" + e.serial }

func (e envelope) seal(queue string) *asynq.Task {
	// Headers must be UTF-8, and a name may quote a user's data.
	headers := map[string]string{"name": strconv.Quote(e.Name), "run": e.run, "token": e.token, "serial": e.serial, "epoch": e.epoch}
	const never = 365 * 24 * time.Hour // no timeout means 30 minutes to asynq
	return asynq.NewTaskWithHeaders(typePrefix+e.Kind, e.Payload, headers,
		asynq.Queue(queue), asynq.TaskID(e.id()), asynq.MaxRetry(0), asynq.Timeout(never))
}

func unseal(t *asynq.Task) envelope {
	h := t.Headers()
	name, _ := strconv.Unquote(h["name"])
	return envelope{
		Task: executor.Task{Kind: strings.TrimPrefix(t.Type(), typePrefix), Name: name, Payload: t.Payload()},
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
	returned  event = "returned" // undone, through no fault of the task
)

// A report is an entry in a run's stream: a JSON head and a raw body.
type report struct {
	Attempt string
	Event   event
	Worker  executor.Worker
	Epoch   string
	Code    string `json:",omitempty"` // of a fatal error
	body    []byte // the reply, or the error's text
}

func parseReport(fields map[string]any) (r report, err error) {
	head, _ := fields["head"].(string)
	body, _ := fields["body"].(string)
	r.body = []byte(body)
	err = json.Unmarshal([]byte(head), &r)
	return r, err
}
