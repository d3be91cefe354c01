package stage

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/embaudit/embaudit/storage/shard"
)

const maxLabels = 200_000

// groupByLabel shards the rows again in the order of their labels, so that the
// per-label kernel costs only the pairs that share one. It is a counting sort:
// the labels' counts give each row its new shard.
func (r *Runner) groupByLabel(ctx context.Context, t *layout) (*layout, error) {
	r.Begin("group")
	key := refTo[*shard.Manifest]("group", t.key)
	grouped, err := key.memo(ctx, r.Scratch, func() (*shard.Manifest, error) {
		r.expect(2*int64(len(t.Shards)), 0)
		s := &labelSort{Runner: r, from: t, key: string(key), groups: map[string]int{}, pending: make([]shard.Rows, len(t.Shards))}
		defer func() { _ = os.RemoveAll(s.spool) }() // "" unless something spilled
		if err := s.count(ctx); err != nil {
			return nil, err
		}
		if err := s.deal(ctx); err != nil {
			return nil, err
		}
		return s.write(ctx)
	})
	if err != nil {
		return nil, err
	}
	return saveLayout(ctx, r.Scratch, grouped)
}

type labelSort struct {
	*Runner
	from *layout
	key  string

	labels  []string
	groups  map[string]int // by label
	next    []int64        // by group: the position of its next row
	pending []shard.Rows   // by new shard: the rows that are not in the spool
	spool   string
}

func (s *labelSort) count(ctx context.Context) error {
	var counts []int64
	for _, e := range s.from.Shards {
		var rows shard.Rows
		if err := e.ReadText(ctx, s.Scratch, &rows); err != nil {
			return asDamage(err)
		}
		for _, label := range rows.Labels {
			group, ok := s.groups[label]
			if !ok {
				if group = len(counts); group == maxLabels {
					return refuse("summary.per_label", "takes at most %d distinct labels; is data.label the right column?", maxLabels)
				}
				label = strings.Clone(label)
				s.groups[label], s.labels, counts = group, append(s.labels, label), append(counts, 0)
			}
			counts[group]++
		}
	}
	s.next = make([]int64, len(counts))
	for group := 1; group < len(counts); group++ {
		s.next[group] = s.next[group-1] + counts[group-1]
	}
	return nil
}

func (s *labelSort) deal(ctx context.Context) error {
	var rows shard.Rows
	var held int64
	for _, e := range s.from.Shards {
		if err := cmp.Or(e.ReadVectors(ctx, s.Scratch, &rows), e.ReadText(ctx, s.Scratch, &rows)); err != nil {
			return asDamage(err)
		}
		for i, label := range rows.Labels {
			group := s.groups[label]
			index, _ := s.from.locate(s.next[group])
			s.next[group]++
			s.pending[index].Append(&rows, i, i+1)
		}
		// Slices that grow hold up to twice their length, and strings have headers.
		if held += 2 * (e.Size + 32*int64(e.Rows)); held > s.Memory {
			if err := s.spill(); err != nil {
				return fmt.Errorf("grouping rows in the cache folder (see --cache-dir): %w", err)
			}
			held = 0
		}
		s.advance(1)
	}
	return nil
}

func (s *labelSort) spill() error {
	if s.spool == "" {
		dir, err := s.TempDir()
		if err != nil {
			return err
		}
		if s.spool, err = os.MkdirTemp(dir, "group"); err != nil {
			return err
		}
	}
	for index, rows := range s.pending {
		if rows.Len() == 0 {
			continue
		}
		f, err := os.OpenFile(s.spoolFile(index), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		if err := errors.Join(gob.NewEncoder(f).Encode(rows), f.Close()); err != nil {
			return err
		}
	}
	clear(s.pending)
	return nil
}

func (s *labelSort) spoolFile(index int) string { return filepath.Join(s.spool, strconv.Itoa(index)) }

// dealt returns the rows of a new shard, in input order.
func (s *labelSort) dealt(index int) (*shard.Rows, error) {
	rows := new(shard.Rows)
	if s.spool != "" {
		data, err := os.ReadFile(s.spoolFile(index))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for spooled := bytes.NewReader(data); spooled.Len() > 0; {
			var part shard.Rows
			if err := gob.NewDecoder(spooled).Decode(&part); err != nil {
				return nil, fmt.Errorf("%s: %w", s.spoolFile(index), err)
			}
			rows.Append(&part, 0, part.Len())
		}
	}
	if last := &s.pending[index]; last.Len() > 0 {
		rows.Append(last, 0, last.Len())
		*last = shard.Rows{}
	}
	if rows.Len() != s.from.Shards[index].Rows {
		return nil, fmt.Errorf("rows went missing from %s", s.spool)
	}
	return rows, nil
}

func (s *labelSort) write(ctx context.Context) (*shard.Manifest, error) {
	m := *s.from.Manifest
	m.Groups, m.Shards = s.labels, make([]shard.Entry, len(s.pending))
	var sorted shard.Rows
	for index := range m.Shards {
		rows, err := s.dealt(index)
		if err != nil {
			return nil, err
		}
		groups := make([]int, rows.Len())
		for i, label := range rows.Labels {
			groups[i] = s.groups[label]
		}
		sorted.Reset()
		for _, i := range sortedIndices(groups) {
			sorted.Append(rows, i, i+1)
		}
		if m.Shards[index], err = shard.Write(ctx, s.Scratch, shardKey(s.key, index), &sorted); err != nil {
			return nil, err
		}
		slices.Sort(groups)
		m.Shards[index].Runs = runsOf(groups)
		s.advance(1)
	}
	return &m, nil
}

// sortedIndices returns the order in which a stable sort would put the keys.
func sortedIndices[T cmp.Ordered](keys []T) []int {
	order := make([]int, len(keys))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(keys[a], keys[b]), a-b) })
	return order
}
