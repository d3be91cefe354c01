package audit

// Evidence is what the report shows of the betting tests beyond their verdicts.
type Evidence struct{}
