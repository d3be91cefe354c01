package table

// Files returns the locations of the table's files, metadata included.
func (t *Table) Files() (locations []string) {
	for _, s := range t.sources() {
		for _, p := range s.parts {
			locations = append(locations, p.location())
		}
	}
	return locations
}
