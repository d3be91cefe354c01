package doubt

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Sets checks labels that are sets of tags, one tag at a time. A label is the index of its set.
type Sets struct {
	Tags      [][]int32        // by label, ascending
	Labels    map[string]int32 // by the text of its tags
	VoteScale float64
	// Doubts has, by tag and by the level of its votes, the chances that a row wrongly lacks it and wrongly has it.
	Doubts    [][levels][2]float32
	Agreement Agreement
}

// A tag's share of the votes falls into one of so many levels, which are steps of a half in its log odds.
const levels = 17

func levelOf(share float64) int {
	return min(max(int(math.Round(2*math.Log((share+voteFloor)/(1-share+voteFloor))))+levels/2, 0), levels-1)
}

// FitSets learns from a sample in which no label has more than its share. Each label has some of so many tags.
func FitSets(s Sample, tags [][]int32, distinct int) (*Sets, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	c := &Sets{Tags: tags, Labels: map[string]int32{}, VoteScale: voteScale(s.Votes), Doubts: make([][levels][2]float32, distinct)}
	for label, own := range slices.Backward(tags) {
		c.Labels[fmt.Sprint(own)] = int32(label)
	}
	counts, polls := make([][levels][2]float64, distinct), make([][]tagged, len(s.Labels))
	var guesses []guess
	for i, label := range s.Labels {
		if label == None {
			continue
		}
		polls[i] = c.poll(label, s.Votes[i])
		best := tagged{tag: None}
		for _, t := range polls[i] {
			counts[t.tag][levelOf(t.share)][t.has]++
			if counts[t.tag][0][0]--; t.share > best.share {
				best = t
			}
		}
		guesses = append(guesses, guess{i, best.tag, best.share, 1})
	}
	for tag := range counts {
		counts[tag][0][0] += float64(len(guesses)) // the rows that neither have it nor meet it
		c.Doubts[tag] = fitTag(counts[tag])
	}
	has := func(i int, tag int32) bool {
		return slices.Contains(tags[s.Labels[i]], tag) || len(tags[s.Labels[i]]) == 0 && !slices.ContainsFunc(polls[i], func(t tagged) bool { return t.share > 0.5 })
	}
	c.Agreement = agree(guesses, has, func(i, j int) float64 {
		a, b := tags[s.Labels[i]], tags[s.Labels[j]]
		if slices.Equal(a, b) {
			return math.NaN()
		}
		return shareOf(polls[i], a) - shareOf(polls[i], b) + shareOf(polls[j], b) - shareOf(polls[j], a)
	})
	return c, nil
}

// A tagged is a tag with its share of a row's votes, and 1 if the row has it.
type tagged struct {
	tag   int32
	share float64
	has   int
}

// poll returns the tags of a row and of its neighbours, ascending.
func (c *Sets) poll(own int32, votes []Vote) (poll []tagged) {
	find := func(tag int32) *tagged {
		at, ok := slices.BinarySearchFunc(poll, tag, func(t tagged, tag int32) int { return cmp.Compare(t.tag, tag) })
		if !ok {
			poll = slices.Insert(poll, at, tagged{tag: tag})
		}
		return &poll[at]
	}
	for label, share := range shares(votes, c.VoteScale) {
		for _, tag := range c.Tags[label] {
			find(tag).share += share
		}
	}
	if own != None {
		for _, tag := range c.Tags[own] {
			find(tag).has = 1
		}
	}
	return poll
}

func shareOf(poll []tagged, tags []int32) (sum float64) {
	for _, t := range poll {
		if slices.Contains(tags, t.tag) {
			sum += t.share
		}
	}
	return sum
}

// fitTag takes the rows without and with one tag, by level. A row truly has the tag by a logistic
// curve of the level. Apart from that, the tag is left out at one rate and added at another. A
// tag that the votes hardly predict is never doubted.
func fitTag(counts [levels][2]float64) (doubts [levels][2]float32) {
	var with, without [2]float64 // by whether the votes are for it
	for level, c := range counts {
		side := min(level/(levels/2+1), 1)
		with[side], without[side] = with[side]+c[1], without[side]+c[0]
	}
	has, lacks := with[0]+with[1], without[0]+without[1]
	if min(has, lacks) < leastCompared || with[1]/has-without[1]/lacks < 0.3 {
		return doubts
	}
	logistic := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	// chances returns those that the tag is left out and that it is written, rightly and wrongly.
	chances := func(x []float64, level int) (right, wrong [2]float64) {
		truly := logistic(math.Exp(x[0])*float64(level-levels/2)/2 + x[1])
		leftOut, added := mostNoise*logistic(x[2]), mostNoise*logistic(x[3])*min(has/lacks, 1)
		return [2]float64{(1 - truly) * (1 - added), truly * (1 - leftOut)}, [2]float64{truly * leftOut, (1 - truly) * added}
	}
	x := minimize([]float64{0.8, 0, -4.5, -4.5}, []float64{0.5, 0.4, 2, 2}, func(x []float64) (loss float64) {
		for level, c := range counts {
			right, wrong := chances(x, level)
			loss -= c[0]*math.Log(right[0]+wrong[0]) + c[1]*math.Log(right[1]+wrong[1])
		}
		return loss
	})
	for level := range doubts {
		right, wrong := chances(x, level)
		for has := range right {
			doubts[level][has] = float32(wrong[has] / (right[has] + wrong[has]))
		}
	}
	return doubts
}

// Judge returns the chance that a row's most doubtful tag is wrong, which is NaN if its label is None.
// It also returns the label with the doubtful tags mended, or None if no row has that.
func (c *Sets) Judge(own int32, votes []Vote) (doubt float32, likeliest int32) {
	var mended []int32
	for _, t := range c.poll(own, votes) {
		wrong := c.Doubts[t.tag][levelOf(t.share)][t.has]
		if doubt = max(doubt, wrong); own == None && t.share > 0.5 || own != None && (t.has == 1) != (wrong > 0.5) {
			mended = append(mended, t.tag)
		}
	}
	if own == None {
		doubt = float32(math.NaN())
	} else if doubt <= 0.5 {
		return doubt, own
	}
	if label, ok := c.Labels[fmt.Sprint(mended)]; ok {
		return doubt, label
	}
	return doubt, None
}
