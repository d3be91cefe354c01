package audit

// The kinds of row that the report lets a reader review, in the page's order.
const (
	Suspects = iota
	Outliers
	Copies
	Conflicts
	Leaks

	Kinds
)

// A Review has a list for each kind.
type Review [Kinds]List

// A List is the first of the rows of one kind.
type List struct {
	Rows    int64   `json:"rows"` // in the whole table
	Entries []Entry `json:"entries,omitempty"`
}

// An Entry is a row to review.
type Entry struct {
	Row int64 `json:"row"`
	// Other is the copy of it that is to be kept, which may be the row itself, or the row that it leaked from. Else it is -1.
	Other int64 `json:"other"`
	// First and Copies are the first row and the size of its set of copies. The latter is 0 in the other lists.
	First  int64 `json:"first,omitempty"`
	Copies int64 `json:"copies,omitempty"`
}

// ByRank returns the first entries of all lists, then the second ones, and so on. A nil review has none.
func (r *Review) ByRank() (entries []Entry) {
	for rank, more := 0, r != nil; more; rank++ {
		more = false
		for _, list := range r {
			if rank < len(list.Entries) {
				entries, more = append(entries, list.Entries[rank]), true
			}
		}
	}
	return entries
}
