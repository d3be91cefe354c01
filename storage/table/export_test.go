package table

// What the tests reach behind the API for.
var (
	OnOpen        = &onOpen
	CountedAtOnce = &countedAtOnce
	MarkEvery     = &markEvery
)

const BatchBytes = batchBytes

func IsText(name string) bool { return formatNamed(name).Text }
