package mistakes

import (
	"github.com/embaudit/embaudit/engine/slicing"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

// sampleSizes returns how many right rows the search takes, and how many errors. Wide rows are fewer.
func sampleSizes(size dataset.Size) [2]int {
	const vectorBytes = 16 << 20
	rows := min(max(vectorBytes/(4*max(size.Dims, 1)), 1024), slicing.MostRows)
	return [2]int{rows - rows/4, rows / 4}
}

func sliceBytes(size dataset.Size) int64 {
	return slicing.MostSlices * size.Vectors(slicing.MostSupports)
}

// Costs states what the stage takes.
func (p *Plan) Costs(size dataset.Size) task.Costs {
	if p == nil {
		return nil
	}
	sizes := sampleSizes(size)
	rows := int(min(size.Rows/2+1, int64(sizes[0]+sizes[1])))
	// The samples, and the counts of labels, segments and confusions.
	kept := min(size.Rows, surveyedRows+slicing.MostSlices*heldOutRows)*(96+size.Text) + min(size.Rows, 3*dataset.MaxNames)*(64+size.Text+size.Segments.Bytes)
	pass := size.Pass(slicing.MostSlices+slicing.MostSupports/8, false)
	pass.Tasks, pass.Records, pass.Requests = 2*size.Parts, 12*size.Rows, 10*size.Shards
	pass.Task = 2*size.Shard() + size.Names() + (256+8*slicing.MostSlices)*min(size.Rows, int64(size.ShardRows)) + sliceBytes(size) + kept
	if p.texts.Prediction == dataset.NoText && p.texts.Loss == dataset.NoText {
		pass.Task, pass.Pairs = pass.Task+2*p.classes.Size(), pass.Pairs+float64(size.Rows)*float64(len(p.classes.Vectors))
	}
	search := task.Cost{Rounds: 1, Producer: 2*size.Vectors(rows) + 1024*int64(rows) + 2*sliceBytes(size) + 2*kept}
	search.CoreSeconds = 60e-9 * float64(rows) * float64(size.Dims+1000)
	return task.Costs{pass.Plus(search).Plus(size.Gather(rows)).Plus(size.Gather(slicing.MostSlices*candidates)).Plus(size.Columns(22+size.Text/2)).As("errors", "set findings: false")}
}
