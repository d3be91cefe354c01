package task

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/storage"
)

// An Input says what one task is to do. It must be small: large things go by
// [Ref]. Its String completes the task's name.
//
// An input with a method Home() executor.Home goes to the worker that holds
// that data. One with a method Units() int64 counts as so many units of progress.
type Input = fmt.Stringer

// A Kind is a type of task.
type Kind[In Input, Out any] struct{ name string }

// A payload is what travels on the queue.
type payload[In any] struct {
	Scratch string // the store's location
	Output  string // the key to store the output under
	Reply   bool   // send the output back instead, unless it is large
	Remote  bool   // the producer is another process
	Memory  reservation
	Input   In
}

// largeReply is the most bytes that go back through the queue.
const largeReply = 256 << 10

var handlers = map[string]func(context.Context, *Worker, []byte) ([]byte, error){}

// Define declares a kind of task and what a worker does for it.
func Define[In Input, Out any](name string, do func(context.Context, *Env, In) (Out, error)) Kind[In, Out] {
	if handlers[name] != nil {
		panic("task: two kinds are named " + name)
	}
	describe[payload[In]]("input of " + name)
	describe[Out]("output of " + name)
	handlers[name] = func(ctx context.Context, w *Worker, data []byte) ([]byte, error) {
		p, err := decode[payload[In]](data)
		if err != nil {
			return nil, err
		}
		threads, release, err := w.reserve(ctx, p.Memory)
		if err != nil {
			return nil, err
		}
		defer release()
		env, err := w.env(p.Scratch, p.Output, threads)
		if err != nil {
			return nil, err
		}
		reply, err := perform(ctx, env, p, do)
		if err != nil && p.Remote {
			err = forProducer(ctx, env.Scratch, err)
		}
		return reply, err
	}
	return Kind[In, Out]{name}
}

// perform does a task, and stores its output or returns it.
func perform[In, Out any](ctx context.Context, env *Env, p payload[In], do func(context.Context, *Env, In) (Out, error)) ([]byte, error) {
	// A worker without the shared mount would write to a folder of its own, and seem to succeed.
	if p.Remote && !storage.IsS3(p.Scratch) {
		if seen, err := lookAt(ctx, env.Scratch, ""); !seen.Present {
			return nil, cmp.Or(err, damage.New(seen, "scratch is missing from %s", p.Scratch))
		}
	}
	out, err := do(ctx, env, p.Input)
	if err != nil {
		return nil, err
	}
	data := encode(out)
	if p.Reply && len(data) <= largeReply {
		return data, nil
	}
	executor.Yield(ctx)
	if err := putChecked(ctx, env.Scratch, p.Output, data); err != nil || !p.Reply {
		return nil, err
	}
	return append([]byte{0}, p.Output...), nil // no gob starts with a length of 0
}

func (k Kind[In, Out]) task(r *Runner, p payload[In]) executor.Task {
	p.Scratch, p.Remote, p.Memory = r.Scratch.Location(""), r.Remote, r.reservation(p.Reply)
	task := executor.Task{Kind: k.name, Name: fmt.Sprintf("%s %s", k.name, p.Input), Payload: encode(p)}
	if housed, ok := any(p.Input).(interface{ Home() executor.Home }); ok {
		task.Home = housed.Home()
	}
	return task
}

// Output returns where the output for an input is, or will be.
func (k Kind[In, Out]) Output(in In) Ref[Out] { return RefTo[Out](k.name, in) }

// Run runs a task for each input whose output is not stored yet, counts them
// towards the current stage, and returns where the outputs are.
func (k Kind[In, Out]) Run(ctx context.Context, r *Runner, inputs []In) ([]Ref[Out], error) {
	objects, err := r.Scratch.List(ctx, Folder(k.name))
	if err != nil {
		return nil, err
	}
	stored := make(map[string]bool, len(objects))
	for _, o := range objects {
		stored[o.Key] = true
	}
	outputs := make([]Ref[Out], len(inputs))
	var tasks []executor.Task
	var reused, fresh int64
	for i, in := range inputs {
		if outputs[i] = k.Output(in); stored[string(outputs[i])] {
			reused += unitsOf(in)
			continue
		}
		fresh += unitsOf(in)
		tasks = append(tasks, k.task(r, payload[In]{Output: string(outputs[i]), Input: in}))
	}
	r.Expect(reused+fresh, reused)
	if len(tasks) == 0 {
		return outputs, nil
	}
	m := &meter{runner: r, units: fresh, tasks: int64(len(tasks))}
	return outputs, r.Executor.Run(m.attach(ctx), tasks, m.taskDone)
}

func unitsOf(in any) int64 {
	if sized, ok := in.(interface{ Units() int64 }); ok {
		return sized.Units()
	}
	return 1
}

// Collect is Run, followed by merge on each output in the inputs' order.
func (k Kind[In, Out]) Collect(ctx context.Context, r *Runner, inputs []In, merge func(i int, out Out)) error {
	outputs, err := k.Run(ctx, r, inputs)
	if err != nil {
		return err
	}
	return ReadAll(ctx, r.Scratch, outputs, SmallOutputs, merge)
}

// Round runs one task on each worker, for the parts that it owns. The replies
// come in any order and any split, so merge must not depend on either.
func (k Kind[In, Out]) Round(ctx context.Context, r *Runner, parts []executor.Home, input func(owned []int) In, merge func(Out)) error {
	replies, err := r.Executor.Round(ctx, parts, func(owned []int) executor.Task {
		return k.task(r, payload[In]{Output: Folder("reply") + "/" + rand.Text(), Reply: true, Input: input(owned)})
	})
	if err != nil {
		return err
	}
	return InOrder(replies, SmallOutputs, func(reply []byte) (Out, error) {
		if reply[0] == 0 {
			return Ref[Out](reply[1:]).Get(ctx, r.Scratch)
		}
		return decode[Out](reply)
	}, func(_ int, out Out) { merge(out) })
}
