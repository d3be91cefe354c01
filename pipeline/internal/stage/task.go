package stage

import (
	"context"
	"fmt"
	"path"

	"github.com/embaudit/embaudit/pipeline/internal/executor"
)

// A kind is a type of task. Its input must be small: large things go by [ref].
type kind[In fmt.Stringer, Out any] struct{ name string }

// A payload is what travels on the queue.
type payload[In any] struct {
	Scratch string // the store's location
	Output  string // the key to store the output under; "" sends it back instead
	Input   In
}

var handlers = map[string]func(context.Context, *Worker, []byte) ([]byte, error){}

// define declares a kind of task and what a worker does for it.
func define[In fmt.Stringer, Out any](name string, do func(context.Context, *bench, In) (Out, error)) kind[In, Out] {
	handlers[name] = func(ctx context.Context, w *Worker, data []byte) ([]byte, error) {
		p, err := decode[payload[In]](data)
		if err != nil {
			return nil, err
		}
		b, err := w.bench(p.Scratch)
		if err != nil {
			return nil, err
		}
		out, err := do(ctx, b, p.Input)
		if err != nil {
			return nil, err
		}
		if p.Output == "" {
			return encode(out), nil
		}
		executor.Yield(ctx)
		return nil, ref[Out](p.Output).put(ctx, b.scratch, out)
	}
	return kind[In, Out]{name}
}

func (k kind[In, Out]) task(r *Runner, in In, output ref[Out]) executor.Task {
	return executor.Task{
		Kind:    k.name,
		Name:    fmt.Sprintf("%s %s", k.name, in),
		Payload: encode(payload[In]{r.Scratch.Location(""), string(output), in}),
	}
}

// fanOut runs a task for each input whose output is not stored yet, counts
// them towards the current stage, and returns where the outputs are.
func (k kind[In, Out]) fanOut(ctx context.Context, r *Runner, inputs []In) ([]ref[Out], error) {
	objects, err := r.Scratch.List(ctx, path.Join(versionFolder, k.name))
	if err != nil {
		return nil, err
	}
	stored := make(map[string]bool, len(objects))
	for _, o := range objects {
		stored[o.Key] = true
	}
	outputs := make([]ref[Out], len(inputs))
	var tasks []executor.Task
	for i, in := range inputs {
		if outputs[i] = refTo[Out](k.name, in); !stored[string(outputs[i])] {
			tasks = append(tasks, k.task(r, in, outputs[i]))
		}
	}
	r.expect(int64(len(inputs)), int64(len(inputs)-len(tasks)))
	if len(tasks) == 0 {
		return outputs, nil
	}
	return outputs, r.Executor.Run(ctx, tasks, func() { r.advance(1) })
}

// collect is fanOut, followed by merge on each output in the inputs' order.
func (k kind[In, Out]) collect(ctx context.Context, r *Runner, inputs []In, merge func(i int, out Out)) error {
	outputs, err := k.fanOut(ctx, r, inputs)
	if err != nil {
		return err
	}
	return readAll(ctx, r.Scratch, outputs, smallOutputs, merge)
}

// round runs one task on each worker, for the shards that it owns. The replies
// come in any order and any split, so merge must not depend on either.
func (k kind[In, Out]) round(ctx context.Context, r *Runner, t *layout, input func(share) In, merge func(Out)) error {
	parts := min(len(t.Shards), maxParts)
	replies, err := r.Executor.Round(ctx, make([]executor.Home, parts), func(owned []int) executor.Task {
		return k.task(r, input(share{owned, parts}), "")
	})
	if err != nil {
		return err
	}
	for _, reply := range replies {
		out, err := decode[Out](reply)
		if err != nil {
			return err
		}
		merge(out)
	}
	return nil
}

// maxParts keeps a round's payload from growing with the data.
const maxParts = 1024

// A share is the shards that one worker owns: those whose index modulo Parts is in Owned.
type share struct {
	Owned []int
	Parts int
}

func (s share) shards(count int) []int {
	var list []int
	for base := 0; base < count; base += s.Parts {
		for _, part := range s.Owned {
			if base+part < count {
				list = append(list, base+part)
			}
		}
	}
	return list
}
