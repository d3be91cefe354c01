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
