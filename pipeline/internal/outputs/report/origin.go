package report

import (
	"cmp"
	"encoding/json"
	"path"
	"strings"

	"github.com/embaudit/embaudit/pipeline/result"
)

// An origin says which audit this is. All but its name comes from run.json, and is blank without that.
type origin struct {
	Name            string
	Date            string // what {date} stood for
	Finished        string
	Version         string
	Input, Baseline place
}

// A place is a path, and its last part.
type place struct{ Path, Name string }

func placeOf(location string) place {
	if location == "" {
		return place{}
	}
	// A glob, or the folder that it is in, says more than its last part.
	name := path.Base(location)
	if strings.ContainsAny(name, "*?[") {
		name = path.Base(path.Dir(location)) + "/" + name
	}
	return place{location, clipTo(name, nameWidth)}
}

func originOf(r *result.Result, run *result.Run) origin {
	if run == nil || run.Finished.IsZero() {
		return origin{Name: clipTo(r.Name, nameWidth)}
	}
	var settings struct{ Data struct{ Path string } }
	_ = json.Unmarshal(run.Spec, &settings) // a spec that cannot be read leaves the input blank
	finished := run.Finished.UTC()
	o := origin{
		Name: clipTo(r.Name, nameWidth), Date: cmp.Or(run.Date, finished.Format("2006-01-02")), Finished: finished.Format("2006-01-02 15:04 UTC"),
		Version: run.Version, Input: placeOf(strings.ReplaceAll(settings.Data.Path, "{date}", run.Date)),
	}
	if r.Changes != nil && r.Changes.Baseline == result.BaselineFound {
		o.Baseline = placeOf(run.Baseline)
	}
	return o
}
