package format

// CSV is what the user has said of a delimited file. What is zero is detected.
type CSV struct {
	Delimiter        byte // ' ' for any run of spaces; '\n' if a line is one cell
	Decimal          byte // '.' or ','
	Header, NoHeader bool
	Settable         bool // the settings apply to this file, so its errors may name them
}

// Delimiters has the characters that the settings also know by name.
var Delimiters = map[string]byte{"comma": ',', "semicolon": ';', "tab": '\t', "pipe": '|', "space": ' ', "none": '\n'}

// A Guesser is a reader that had to guess how its file is written.
type Guesser interface {
	// Guesses tells them as advice, for when the columns are not as expected. It may be empty.
	Guesses() string
}
