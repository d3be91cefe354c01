package cluster

import (
	"context"
	"strconv"
	"strings"
)

// A notice goes from a producer to all workers. It is one of these, then an
// argument. Workers of every version read them.
const (
	noticeVersion = "tasks:"  // a producer has tasks of this protocol version
	noticeStop    = "recall:" // stop the attempt with this ID, or all with this token
)

// listen acts on notices. No result depends on them, so they may be lost.
func (w *Worker) listen(ctx context.Context) {
	subscription := w.client.Subscribe(ctx, w.keys.notices()) // resubscribes by itself
	defer context.AfterFunc(ctx, func() { _ = subscription.Close() })()
	ours := strconv.Itoa(w.config.Version)
	known := map[string]bool{ours: true}
	for message := range subscription.Channel() {
		if which, ok := strings.CutPrefix(message.Payload, noticeStop); ok {
			for _, x := range w.executions() {
				if x.token == which || x.id() == which {
					x.cancel()
				}
			}
		} else if version, ok := strings.CutPrefix(message.Payload, noticeVersion); ok && !known[version] {
			known[version] = true
			w.config.Log.Warn("refusing the tasks of a producer of an incompatible version", "producer_protocol", version, "protocol", ours)
		}
	}
}
