package spec

import "encoding/json"

const auto = "auto"

// An AutoInt is a positive whole number, or 0 for `auto`.
type AutoInt int

// An AutoFloat is a positive number, or 0 for `auto`.
type AutoFloat float64

// MarshalJSON writes the value as a spec file would.
func (a AutoInt) MarshalJSON() ([]byte, error) { return marshalAuto(int(a)) }

// MarshalJSON writes the value as a spec file would.
func (a AutoFloat) MarshalJSON() ([]byte, error) { return marshalAuto(float64(a)) }

func marshalAuto[T int | float64](v T) ([]byte, error) {
	if v == 0 {
		return json.Marshal(auto)
	}
	return json.Marshal(v)
}

// MarshalJSON writes the settings as a spec file would.
func (s Summary) MarshalJSON() ([]byte, error) {
	if s.Skip {
		return json.Marshal(false)
	}
	type fields Summary
	return json.Marshal(fields(s))
}

// MarshalJSON writes the settings as a spec file would.
func (f Findings) MarshalJSON() ([]byte, error) {
	if f.Skip || f == (Findings{}) {
		return json.Marshal(!f.Skip)
	}
	type fields Findings
	return json.Marshal(fields(f))
}

// exactRows is the most rows that `summary.means: auto` has all pairs of.
const exactRows = 200_000

// AllPairs reports whether each of so many rows meets every other, in the summary and in the search for neighbours.
func (s Summary) AllPairs(rows int64) bool {
	return s.Means == "exact" || s.Means == "auto" && rows <= exactRows
}
