package text

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
)

// wordsHeader is the first line of word vectors as word2vec, fastText and gensim
// write them: the number of words, and of dimensions.
var wordsHeader = regexp.MustCompile(`^\d+ (\d+) *$`)

// areWords reports whether the lines are word vectors under their header.
func areWords(sample []string) bool {
	header := wordsHeader.FindStringSubmatch(sample[0])
	if header == nil || len(sample) < 2 {
		return false
	}
	dims, _ := strconv.Atoi(header[1])
	_, vector, _ := strings.Cut(sample[1], " ")
	return dims >= 2 && len(strings.Fields(vector)) == dims
}

// openWords reads a word, a space and a vector from each line. A word may be a
// number, a quote or any other mark, so the rules of CSV do not apply.
func openWords() *textFile {
	rows := func(l *lines, atStart bool, columns []format.Column) func(bool) (int64, error) {
		return func(keep bool) (int64, error) {
			line, err := l.nextFilled()
			if err == nil && atStart && l.number == 1 { // the header
				line, err = l.nextFilled()
			}
			word, vector, _ := strings.Cut(line, " ")
			for i := 0; err == nil && keep && i < len(columns); i++ {
				addCell(columns[i].Cells, [...]string{word, vector}[columns[i].Field], false)
			}
			return l.number, err
		}
	}
	return &textFile{columns: []columnar.Field{{Name: "id", Kind: columnar.KindText}, {Name: bareVector, Kind: columnar.KindVector}}, headLines: 1, rows: rows}
}
