package shuffle

import "github.com/embaudit/embaudit/pipeline/internal/tasks/task"

// pieceBytes is what the producer holds to say where a piece is, while it plans a level.
const pieceBytes = 400

// Cost states what it takes to bring so many bytes from some sources to some
// partitions, but for the sources' and the readers' own tasks.
func Cost(sources, partitions int, bytes int64) task.Cost {
	c := task.Cost{Task: 2 * min(bytes, Capacity), Scratch: bytes}
	c.Moved, c.Requests = bytes, sources
	to, ranges, writers, pieces := span{0, partitions}, 1, sources, sources
	for cut := bytes/int64(max(sources, 1)) >= int64(inS3.cutBytes); ; cut = true {
		if step := to.step(inS3); cut {
			fan := (to.Count + step - 1) / step
			to.Count, ranges, pieces = step, ranges*fan, writers*fan
		}
		c.Requests, c.Producer = c.Requests+pieces, max(c.Producer, pieceBytes*int64(pieces))
		if to.Count == 1 {
			return c
		}
		writers = max(ranges, int(bytes/Capacity)+1, pieces/mostPieces)
		c.Tasks, c.Requests, c.Scratch, c.Moved = c.Tasks+writers, c.Requests+writers, c.Scratch+bytes, c.Moved+bytes
	}
}
