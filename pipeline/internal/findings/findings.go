package findings

import (
	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/pipeline/internal/ingest"
)

// Run adds the findings to the audit.
func (p *Plan) Run(in *ingest.Outcome, a *audit.Audit) {
	f, warnings := p.census.describe(in.Data.Rows)
	a.Result.Findings, a.Result.Warnings = f, append(a.Result.Warnings, warnings...)
}
