package result

import (
	"encoding/json"
	"time"
)

// A Run says how an audit was computed. It is stored as run.json.
type Run struct {
	// The version of this format.
	Format int `json:"format"`
	// The version of embaudit.
	Version string `json:"version"`
	// When the producer that finished the audit started.
	Started time.Time `json:"started"`
	// When it finished.
	Finished time.Time `json:"finished"`
	// Whether it took up the work of an interrupted run.
	Resumed bool `json:"resumed"`
	// The `audit` of the result that it describes.
	Audit string `json:"audit,omitempty"`
	// That of this file, by which readers notice damage.
	Checksum string `json:"checksum,omitempty"`
	// Where the results went, with the date filled in.
	Out string `json:"out"`
	// What `{date}` stood for.
	Date string `json:"date,omitempty"`
	// Where the baseline was found.
	Baseline string `json:"baseline,omitempty"`
	// The settings, as a spec that repeats the audit.
	Spec json.RawMessage `json:"spec"`
	// What was read.
	Input Input `json:"input"`
	// The name given with `--once`.
	Once string `json:"once,omitempty"`
	// The stages, in order.
	Stages []Stage `json:"stages"`
	// The CPU paths of the producer and its workers, in all attempts whose work was kept. Different paths agree up to rounding.
	CPUPaths []string `json:"cpu_paths"`
	// The processes that did tasks.
	Workers []Worker `json:"workers"`
	// The workers that were given no more tasks, because the fault was theirs.
	SetAside []SetAside `json:"set_aside,omitempty"`
}

// Input identifies the files and columns that were read.
type Input struct {
	// A digest of the files' names, sizes and versions.
	Identity string `json:"identity"`
	// The number of files.
	Files int `json:"files"`
	// Their size.
	Bytes int64 `json:"bytes"`
	// The column or array that held the vectors.
	Vector string `json:"vector,omitempty"`
	// The column of ids.
	ID string `json:"id,omitempty"`
	// The column of labels.
	Label string `json:"label,omitempty"`
	// The column of previews.
	Preview string `json:"preview,omitempty"`
}

// A Stage is one step of the run.
type Stage struct {
	// Its name.
	Name string `json:"name"`
	// The time that it took.
	Seconds float64 `json:"seconds"`
	// The units of its work: rows, tasks or picks.
	Units int64 `json:"units"`
	// Those that an interrupted run had already done.
	Reused int64 `json:"reused"`
}

// A Worker is a process that did tasks.
type Worker struct {
	// Its name.
	Name string `json:"name"`
	// Its CPU path.
	CPUPath string `json:"cpu_path"`
	// Its threads.
	Threads int `json:"threads"`
}

// SetAside names a worker that a run has stopped using.
type SetAside struct {
	// Its name.
	Worker string `json:"worker"`
	// What went wrong there.
	Reason string `json:"reason"`
}

// A SlowTask holds a run up. It is part of a run's status, not of run.json.
type SlowTask struct {
	// Its name.
	Task string `json:"task"`
	// The worker that has it.
	Worker string `json:"worker"`
	// When it last made progress.
	Since time.Time `json:"since"`
}

// Marshal returns the contents of run.json.
func (r *Run) Marshal() ([]byte, error) { return marshal(r) }

// ParseRun reads the contents of a run.json.
func ParseRun(data []byte) (*Run, error) { return parse[Run]("run.json", data) }
