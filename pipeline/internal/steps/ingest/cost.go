package ingest

import (
	"cmp"
	"math"

	"github.com/embaudit/embaudit/engine/drift"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

const (
	// The scan of a split holds so much, and in Parquet two pages for each column beside the vectors.
	readerMemory, columnMemory = 18 << 20, 2 << 20
)

// SmallerPages is the remedy for an input whose pages take much memory.
const SmallerPages = "save the Parquet file with smaller pages, as pyarrow does with write_batch_size=16"

// Size estimates the dataset from the headers and the first rows, or those of a survey.
func (p *Plan) Size() dataset.Size {
	seen := cmp.Or(p.surveyed, &p.head)
	s := dataset.Size{Dims: p.Table.Schema().Dims, Text: seen.mean(seen.text), Extra: seen.mean(seen.extra), Roles: seen.mean(seen.roles)}
	s.ShardRows = int(min(int64(p.ShardRows), 1+dataset.SideBytes/max(1, s.Text+s.Extra)))
	for _, split := range p.splits() {
		s.Rows += split.Rows
		s.Shards, s.Parts = s.Shards+int((split.Rows+int64(s.ShardRows)-1)/int64(s.ShardRows)), s.Parts+1
	}
	s.Parts = min(max(s.Parts, s.Shards/dataset.PartShards(s.Shards)), dataset.MaxParts)
	if p.surveyed != nil { // memory is tight, so allow for longer texts, and for shards of more rows with shorter ones
		s.Text, s.Extra, s.Roles, s.ShardRows = s.Text*9/8, s.Extra*9/8, s.Roles*9/8, min(p.ShardRows, s.ShardRows*9/8)
	}
	s.Labels, s.Segments = seen.labels.distinct(s.Rows-seen.rows), seen.segments.distinct(s.Rows-seen.rows)
	return s
}

// sizeOf follows from the data alone, since tasks are cut by it. Only its labels and segments are still estimates.
func (p *Plan) sizeOf(d *dataset.Dataset) dataset.Size {
	guess := p.Size()
	s := dataset.Size{Rows: d.Rows, Dims: d.Dims, Shards: len(d.Shards), Parts: len(d.Parts), Labels: guess.Labels, Segments: guess.Segments}
	var text, roles, categories int64
	for _, shard := range d.Shards {
		s.ShardRows = max(s.ShardRows, shard.Rows)
		text += int64(shard.Columns["id"].Size + shard.Columns["label"].Size)
		roles, categories = roles+shard.Side.Texts.Size, categories+shard.Side.Categories.Size
	}
	// The first rows may have had the shorter texts.
	s.Text, s.Roles = max(p.head.mean(p.head.text), text/d.Rows), max(p.head.mean(p.head.roles), roles/d.Rows)
	s.Extra = s.Roles + max(p.head.mean(p.head.extra-p.head.roles), categories/d.Rows)
	return s
}

// SampleBytes returns the memory of the sample, the sketches and the piles.
func SampleBytes(size dataset.Size) int64 {
	return size.Whole(SampleRows) + size.Whole(keptPiles) + sketchBytes(size)
}

func sketchBytes(size dataset.Size) int64 {
	return min(max(size.Rows-SampleRows, 0), SketchRows) * int64(drift.SketchBytes(size.Dims))
}

// Cost states what the stage "ingest" takes.
func (p *Plan) Cost(size dataset.Size) task.Cost {
	splits, schema := p.splits(), p.Table.Schema()
	var largest, largestBytes int64
	for _, s := range splits {
		largest, largestBytes = max(largest, s.Rows), max(largestBytes, s.Bytes)
	}
	// No page holds more than its column of the split.
	columns := min(columnMemory*int64(2+len(p.options.Columns)+p.texts), largest*(size.Text+size.Extra))
	var sample, share int64
	if p.sampled {
		sample, share = size.Whole(SampleRows), size.Whole(shareRows(largest, size.Rows))
	}
	// One shard fills while another is stored, which copies its columns, and for S3 all of it.
	filling := int64(math.Ceil(math.Min(2, float64(largest)/float64(size.ShardRows))))
	shard := size.Whole(size.ShardRows) + int64(size.ShardRows)*size.Extra
	reading := min(readerMemory, 4<<20+2*largestBytes) + columns + (filling+1)*shard + 2*share
	if p.Rounded {
		reading += size.Compact(size.ShardRows)
	}
	pages, _ := p.Table.LargePages()
	var remedy string
	if reading += pages; 2*pages > reading {
		remedy = SmallerPages
	} else if (filling+1)*shard > sample {
		remedy = "lower data.shard_rows"
	}
	c := task.Cost{Tasks: len(splits), Task: reading, Producer: sample + sample/2, Kept: size.Manifest(), Scratch: size.Stored() + min(4*sample, size.Stored())}
	if p.inPlace != "" {
		c.Scratch -= 4 * size.Rows * int64(size.Dims)
	}
	c.InputRows, c.InputBytes, c.InputRequests = size.Rows, schema.Bytes, schema.Files+2*len(splits)
	c.Records, c.Requests, c.RequestsByEach = size.Rows, 2*size.Shards+2*len(splits), 2
	if p.sampled {
		c = c.Plus(size.Draw(SampleRows + SketchRows + countedRows)).Plus(size.Gather(SketchRows))
		c = c.Plus(task.Cost{Tasks: 1, Task: 3*min(task.WindowBytes, size.Total()) + 2*sketchBytes(size), Producer: 3 * sketchBytes(size), Kept: SampleBytes(size)})
	}
	if schema.ID != "" {
		c = c.Plus(size.Repeats())
	}
	return c.As("ingest", remedy)
}
