package ingest

import (
	"cmp"
	"context"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/table"
)

// headRows is how many rows the producer reads itself.
const headRows = 256

// A Plan is an input whose headers and first rows are sound.
type Plan struct {
	Table *table.Table
	// Streamed is set if later steps expect to read the shards only a few times, as they do beside a compact copy.
	Streamed bool
	// Rounded is set if they expect a compact copy, which ingest then makes while it has the rows.
	Rounded bool
	// The text columns that the spec names.
	Segment, Group, Fingerprint, Split, Prediction, Loss, Given dataset.Text

	recipe
	name     string // of its homes
	options  table.Options
	spec     *spec.Spec
	texts    int    // how many text columns have a role
	sampled  bool   // it feeds the drift sample
	plain    bool   // the first vectors lie in a local file as float32
	inPlace  string // where the input lies, if shards may leave their vectors there
	head     profile
	surveyed *profile // or nil
}

// A recipe says how rows become shards.
type recipe struct {
	ShardRows int
	Normalize bool
	Centre    []float32
	KeepShort bool // a cosine is taken, so rows that centring would blur are kept whole
}

// NewPlan opens the audit's data.
func NewPlan(ctx context.Context, s *spec.Spec) (*Plan, error) {
	im := s.Importance
	columns := slices.Concat(im.Concepts.Columns, im.Classes.Columns)
	cosines := im.Concepts.Path != "" || im.Classes.Path != ""
	p := &Plan{name: "input", spec: s, options: table.Options{
		Vector: s.Data.Vector, Metadata: s.Data.Metadata,
		ID: s.Data.ID, Label: s.Data.Label, Preview: s.Data.Preview, CSV: table.CSV(s.Data.CSV),
		Columns:     slices.Compact(slices.Sorted(slices.Values(columns))),
		Categorical: len(im.Concepts.Columns) > 0,
		NoVector:    s.Summary.Skip && im.Enabled() && !cosines && !im.AutoConcepts && s.Data.Vector == "",
		NonZero:     s.Data.Normalize || cosines,
		SkipBadRows: s.Data.OnBadRow == "skip",
	}}
	judged := !s.Findings.Skip
	texts := []textColumn{
		{&p.Segment, s.Data.Segment, "", true}, {&p.Group, s.Data.Group, "", true}, {&p.Fingerprint, s.Data.Fingerprint, "", judged},
		{&p.Split, s.Data.Split, "split", judged}, {&p.Prediction, s.Data.Prediction, "prediction", judged}, {&p.Loss, s.Data.Loss, "", judged},
		{&p.Given, s.Summary.Given, "", !s.Summary.Skip},
	}
	if err := p.open(ctx, texts); err != nil {
		return nil, err
	}
	dims := p.Table.Schema().Dims
	p.sampled = dims > 0
	p.recipe = recipe{ShardRows: cmp.Or(int(s.Data.ShardRows), dataset.ShardRows(dims)), Normalize: s.Data.Normalize, KeepShort: cosines && !s.Data.Normalize}
	head, err := p.readHead(ctx)
	p.Centre = dataset.Medians(head, dims) // without a centre, float32 dot products lose the distances
	return p, err
}

// Beside returns the plan for another table, whose shards will be in the same coordinates.
func (p *Plan) Beside(ctx context.Context, name string, t *table.Table, options table.Options) (*Plan, error) {
	other := &Plan{Table: t, recipe: p.recipe, name: name, options: options, spec: p.spec, Segment: dataset.NoText}
	other.KeepShort = false
	_, err := other.readHead(ctx)
	return other, err
}

// Columns returns the names of the columns in a batch of the dataset.
func (p *Plan) Columns() []string { return p.options.Columns }

// A textColumn has a role. It is the one that the spec names, or else any with the usual name.
type textColumn struct {
	index        *dataset.Text
	given, usual string
	needed       bool
}

// open opens the table, and sets the indices of the text columns.
func (p *Plan) open(ctx context.Context, texts []textColumn) (err error) {
	for _, c := range texts {
		if c.needed && c.given != "" {
			p.options.Texts = append(p.options.Texts, c.given)
		} else if c.needed && c.usual != "" {
			p.options.UsualTexts = append(p.options.UsualTexts, c.usual)
		}
	}
	if p.Table, err = table.Open(ctx, p.spec.Data.Path, p.options); err != nil {
		return err
	}
	for _, c := range texts {
		if *c.index = dataset.NoText; c.needed && c.given+c.usual != "" {
			index, _ := p.Table.Text(cmp.Or(c.given, c.usual))
			*c.index, p.texts = dataset.Text(index), max(p.texts, index+1)
		}
	}
	return nil
}

// LeaveInPlace lets shards leave their vectors in the input, where that holds them as they
// are computed on. The tasks must run in this process, which keeps the files open.
func (p *Plan) LeaveInPlace() (err error) {
	const mostFiles = 256
	if p.plain && !p.Normalize && p.Table.Schema().Files <= mostFiles && !storage.IsS3(p.spec.WorkDir()) {
		p.inPlace, err = storage.Abs(p.spec.Data.Path)
	}
	return err
}

// Remote reports whether the input is in S3.
func (p *Plan) Remote() bool { return storage.IsS3(p.spec.Data.Path) }

// readHead returns the first vectors, and measures the other columns beside them.
func (p *Plan) readHead(ctx context.Context) (vectors []float32, err error) {
	for batch, err := range p.Table.Scan(ctx) {
		if err != nil {
			return nil, err
		}
		p.plain = p.plain || batch.Ranges != nil
		n := min(len(batch.Rows), headRows-int(p.head.rows))
		vectors = appendVectors(vectors, batch, dataset.Stretch{To: n}, p.Table.Schema().Dims, p.Normalize, nil)
		if p.head.add(batch, n, p.Segment); p.head.rows == headRows {
			break
		}
	}
	return vectors, nil
}

// splits cuts the input into stretches of one part.
func (p *Plan) splits(uncut ...table.Split) []table.Split {
	perShard, rows := int64(p.ShardRows), p.Table.Schema().Rows
	if rows < 0 {
		rows = rowsIn(p.Table.Splits(1 << 62))
	}
	perSplit := int64(dataset.PartShards(int(rows/perShard+1))) * perShard
	if p.Table.Schema().Rows < 0 && rows > perSplit {
		perSplit -= perShard / 16 // since rows are only estimated, and a few too many would make a shard of their own
	}
	return p.Table.Splits(perSplit, uncut...)
}

func rowsIn(splits []table.Split) (rows int64) {
	for _, s := range splits {
		rows += s.Rows
	}
	return rows
}
