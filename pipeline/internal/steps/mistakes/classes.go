package mistakes

import (
	"context"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/steps/conceptvectors"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

// classify gives each answer the class with the top score as its prediction. A row whose label is no class loses its label.
func classify(ctx context.Context, env *task.Env, d *dataset.Dataset, index int, classes *conceptvectors.Bank, answers []answer) error {
	top, err := topClasses(ctx, env, d, index, classes)
	known := map[string]bool{}
	for _, name := range classes.Names {
		known[name], known[spelling(name)] = true, true
	}
	for i := range answers {
		a := &answers[i]
		if a.Prediction = classes.Names[top[i]]; !known[a.Label] && !known[spelling(a.Label)] {
			a.Label = ""
		}
	}
	return err
}

func topClasses(ctx context.Context, env *task.Env, d *dataset.Dataset, index int, classes *conceptvectors.Bank) ([]int32, error) {
	top := make([]int32, d.Shards[index].Rows)
	if classes.Vectors == nil {
		scores, err := d.Columns(ctx, env, index)
		for i := 0; i < len(top) && err == nil; i++ {
			for k, c := range classes.Columns {
				if scores[c][i] > scores[classes.Columns[top[i]]][i] {
					top[i] = int32(k)
				}
			}
		}
		return top, err
	}
	// Of vectors with one length, the nearest has the largest cosine.
	centres := gram.Matrix{Dims: d.Dims}
	for _, vector := range classes.Vectors {
		for j, x := range vector {
			centres.Data = append(centres.Data, float32(x)-d.Centre[j])
		}
	}
	return top, d.PassOver(ctx, env, index, func(rows *shard.Rows) error {
		return gram.Nearest(ctx, centres, dataset.Vectors(rows), top, make([]float32, len(top)))
	})
}
