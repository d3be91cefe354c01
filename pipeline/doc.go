// Package pipeline runs audits. It is all that the producer and worker
// commands do, for use from Go.
//
// [Run] takes a spec from input to results, in this process or on the workers
// that [Serve] keeps on a Redis queue. [Plan] sizes an audit without running it.
// [Status], [Cancel], [Report] and [Clean] act on one that was started.
package pipeline
