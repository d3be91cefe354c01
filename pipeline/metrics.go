package pipeline

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/embaudit/embaudit/pipeline/result"
)

const (
	metricPrefix = "embaudit_"
	auditLabel   = "audit"
	lastRun      = "last_run_timestamp_seconds"
	lastSuccess  = "last_success_timestamp_seconds"
	lastPassed   = "last_passed_timestamp_seconds"
)

// writeMetrics replaces the Prometheus text file at path, atomically. After a
// failed run it holds no findings, so that old ones are not taken for new, but
// keeps the times of the last success and the last pass. Then r and run may be nil.
func writeMetrics(log *slog.Logger, path, audit string, r *result.Result, run *result.Run, runErr error) error {
	audit = labelValue(audit)
	earlier, owner := readGauges(path)
	if owner != "" && owner != audit { // an audit that has just been given a name keeps its times
		log.Warn("replacing another audit's metrics; give each audit its own --metrics-file", "file", path, "other_audit", owner)
		earlier = nil
	}
	for _, other := range clashes(path, audit) {
		log.Warn("two metrics files have the same series, so one hides the other; give each audit its own `name`, or delete a file that is out of use",
			"file", path, "other_file", other)
	}
	succeeded, passed := earlier[lastSuccess], earlier[lastPassed]
	now := float64(time.Now().Unix())

	m := gauges{prometheus.NewRegistry(), map[string]*prometheus.GaugeVec{}, prometheus.Labels{}}
	if audit != "" {
		m.common[auditLabel] = audit
	}
	if runErr == nil {
		succeeded = now
		if r.Passed() {
			passed = now
		}
		m.findings(r)
		m.times(run)
	}
	m.set(lastRun, "When the last run ended, however it did.", now, nil)
	m.set("last_run_success", "Whether the last run wrote its audit, whatever the gates said.", truth(runErr == nil), nil)
	m.set(lastSuccess, "When a run last wrote its audit, or 0.", succeeded, nil)
	m.set(lastPassed, "When an audit last passed all its gates, or 0.", passed, nil)

	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), prometheus.WriteToTextfile(path, m.registry)); err != nil {
		return fmt.Errorf("writing the metrics file: %w", err)
	}
	return nil
}

// clashes returns the other files in path's folder that hold the metrics of an
// audit of this name. The node exporter keeps one file's, and reports no error.
func clashes(path, audit string) (others []string) {
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		if entry.Name() == filepath.Base(path) || filepath.Ext(entry.Name()) != ".prom" {
			continue
		}
		other := filepath.Join(filepath.Dir(path), entry.Name())
		if values, owner := readGauges(other); values[lastRun] > 0 && owner == audit {
			others = append(others, other)
		}
	}
	return others
}

// readGauges returns our values in a metrics file, as far as there is one, and the name of their audit.
func readGauges(path string) (values map[string]float64, audit string) {
	f, err := os.Open(path)
	if err != nil {
		return nil, ""
	}
	defer f.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, _ := parser.TextToMetricFamilies(f)
	values = map[string]float64{}
	for _, name := range []string{lastRun, lastSuccess, lastPassed} {
		for _, metric := range families[metricPrefix+name].GetMetric() {
			values[name] = metric.GetGauge().GetValue()
			for _, label := range metric.GetLabel() {
				if label.GetName() == auditLabel {
					audit = label.GetValue()
				}
			}
		}
	}
	return values, audit
}

func labelValue(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// gauges registers each metric when it is first set, so one without a value is absent.
type gauges struct {
	registry *prometheus.Registry
	byName   map[string]*prometheus.GaugeVec
	common   prometheus.Labels // on every metric
}

func (m gauges) set(name, help string, value float64, labels prometheus.Labels) {
	var names []string
	for label, text := range labels {
		names = append(names, label)
		labels[label] = labelValue(text)
	}
	if m.byName[name] == nil {
		m.byName[name] = prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: metricPrefix + name, Help: help, ConstLabels: m.common}, names)
		m.registry.MustRegister(m.byName[name])
	}
	m.byName[name].With(labels).Set(value)
}

func (m gauges) times(run *result.Run) {
	m.set("run_duration_seconds", "How long the run took.", run.Finished.Sub(run.Started).Seconds(), nil)
	for _, stage := range run.Stages {
		m.set("stage_duration_seconds", "How long a stage took.", stage.Seconds, prometheus.Labels{"stage": stage.Name})
	}
}

func (m gauges) findings(r *result.Result) {
	m.set("rows", "The rows audited.", float64(r.Data.Rows), nil)
	m.set("skipped_rows", "The bad rows dropped.", float64(r.Data.SkippedRows), nil)
	m.set("warnings", "The warnings in the result.", float64(len(r.Warnings)), nil)
	if h := r.Health; h != nil {
		m.set("health_faults", "The ways in which the table looks broken.", float64(len(h.Faults)), nil)
		if h.LabelAgreement != nil {
			m.set("label_agreement", "The share of labels that the vectors predict.", *h.LabelAgreement, nil)
		}
	}
	if r.Summary != nil {
		m.set("summary_mmd2", "The squared MMD between the prototypes and all rows.", r.Summary.MMD2, nil)
	}
	if f := r.Findings; f != nil && f.Table != "" {
		m.set("copy_share", "The share of rows that repeat an earlier row.", f.CopyShare, nil)
		m.set("outlier_rows", "The rows that stand out from the rest.", float64(f.OutlierRows), nil)
		m.set("conflict_rows", "The rows that have a copy with another label.", float64(f.ConflictRows), nil)
		if f.NearCopyShare != nil {
			m.set("near_copy_share", "The share of rows that repeat or nearly repeat an earlier row.", *f.NearCopyShare, nil)
			m.set("neighbour_recall", "The share of the true neighbours that the search found.", *f.NeighbourRecall, nil)
		}
		for i := 1; i < len(f.Splits); i++ {
			m.set("leak_share", "The share of a split's rows that a larger split has too.", f.Splits[i].LeakShare(), prometheus.Labels{"split": f.Splits[i].Split})
		}
		if f.WrongLabelRows != nil {
			m.set("wrong_label_rows", "The rows whose label looks wrong.", float64(*f.WrongLabelRows), nil)
		}
	}
	if d := r.Drift; d != nil {
		m.set("drift_detected", "Whether drift from the baseline was detected.", truth(d.Detected), nil)
		m.set("drift_e_value", "The e-value of the drift test.", d.EValue, nil)
		m.set("drift_mmd2", "The squared MMD between the audit and its baseline.", d.MMD2, nil)
		for _, b := range d.Bettors {
			m.set("drift_fired", "Whether drift was detected through a bettor.", truth(b.Fired), prometheus.Labels{"bettor": b.Name})
		}
		if d.NewShare != nil {
			m.set("new_share", "The share of rows of a kind that the baseline lacks.", *d.NewShare, nil)
		}
	}
	if c := r.Changes; c != nil && c.LabelShift != nil {
		m.set("label_shift", "The total variation between the labels' shares and the baseline's.", *c.LabelShift, nil)
	}
	if c := r.Changes; c != nil && c.Concepts != nil && c.Concepts.RankAgreement != nil {
		m.set("rank_agreement", "The agreement of the concept rankings with the baseline's.", *c.Concepts.RankAgreement, nil)
	}
	m.set("passed", "Whether the audit passed all its gates.", truth(r.Passed()), nil)
	for _, g := range r.Gates {
		m.set("gate_passed", "Whether a gate passed.", truth(g.Passed),
			prometheus.Labels{"gate": g.Name, "class": g.Class, "concept": g.Concept, "test": g.Test})
	}
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
