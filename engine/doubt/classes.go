package doubt

import (
	"cmp"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/search"
)

// Classes checks labels of which each row has one.
type Classes struct {
	Model *Model
	// Groups has, for each label, the first of those that cannot be told from it. The model knows only those.
	Groups    []int32
	Strays    []Stray
	Agreement Agreement
}

// FitClasses learns from the sample, whose labels and votes it changes.
func FitClasses(s Sample) (*Classes, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	c := &Classes{Model: newModel(s)}
	if c.Groups = c.Model.groups(s); !slices.Equal(c.Groups, search.All(len(c.Groups))) {
		rows := make([]int64, len(s.LabelRows))
		for label, group := range c.Groups {
			rows[group] += s.LabelRows[label]
		}
		for i := range s.Labels {
			s.Labels[i] = c.group(s.Labels[i], s.Votes[i])
		}
		s.LabelRows = rows
		c.Model = newModel(s)
	}
	m := c.Model
	c.Strays, c.Agreement = m.strays(s), m.agreement(s)
	m.blend = fitBlend(m.examples(s), c.Agreement, len(s.Labels))
	return c, nil
}

// group returns that of a label, and replaces the votes' labels by theirs.
func (c *Classes) group(label int32, votes []Vote) int32 {
	for i, v := range votes {
		if v.Label != None {
			votes[i].Label = c.Groups[v.Label]
		}
	}
	if label == None {
		return None
	}
	return c.Groups[label]
}

// Judge is [Model.Judge], but takes the labels of a group for one, and knows the strays. It changes the votes.
func (c *Classes) Judge(x []float32, own, member int32, votes []Vote) (doubt float32, likeliest int32) {
	group := c.group(own, votes)
	doubt, likeliest = c.Model.Judge(x, group, member, votes)
	for _, s := range c.Strays {
		if s.Written != group || s.Bound == 0 {
			continue
		}
		if mix, held := c.Model.mix(votes, s.Home, s.Written); held > strayVotes/2 && mix < s.Bound {
			doubt, likeliest = max(doubt, float32(min(0.5+2*(s.Bound-mix), 0.95))), s.Home
		}
	}
	if likeliest == group {
		likeliest = own
	}
	return doubt, likeliest
}

// between returns the votes and the linear score for label b over those for a, of row i of the sample.
func (m *Model) between(s Sample, i int, a, b int32) (votes, linear float64) {
	pair := []candidate{{label: a}, {label: b}}
	m.linear.score(pair, s.Vectors.Row(i), int32(i), s.Labels[i])
	mix, held := m.mix(s.Votes[i], a, b)
	return math.Log((mix*held + voteFloor) / ((1-mix)*held + voteFloor)), pair[1].linear - pair[0].linear
}

// mix returns label b's share of the votes for a or b, and the share of all votes that those hold.
func (m *Model) mix(votes []Vote, a, b int32) (mix, held float64) {
	for label, share := range shares(votes, m.voteScale) {
		if label == b {
			mix += share
		}
		if label == a || label == b {
			held += share
		}
	}
	if held == 0 {
		return 0.5, 0
	}
	return mix / held, held
}

// agreement goes by fixed weights, since wrong labels would sway fitted ones.
func (m *Model) agreement(s Sample) Agreement {
	b, weights := blend{Votes: 1, Linear: 0.25}, s.weights()
	var guesses []guess
	for i, label := range s.Labels {
		if !m.linear.knows(label, label) {
			continue
		}
		list := m.withAbsent(m.vote(nil, label, label, s.Votes[i]), int32(i))
		m.linear.score(list, s.Vectors.Row(i), int32(i), label)
		logit := func(c candidate) float64 { return b.logit(c) - c.others }
		slices.SortFunc(list, func(x, y candidate) int {
			return cmp.Or(cmp.Compare(logit(y), logit(x)), cmp.Compare(x.label, y.label))
		})
		guesses = append(guesses, guess{i, list[0].label, logit(list[0]) - logit(list[min(1, len(list)-1)]), weights[label]})
	}
	return agree(guesses, func(i int, label int32) bool { return s.Labels[i] == label }, func(i, j int) float64 {
		if s.Labels[i] == s.Labels[j] {
			return math.NaN()
		}
		votesOfI, linearOfI := m.between(s, i, s.Labels[i], s.Labels[j])
		votesOfJ, linearOfJ := m.between(s, j, s.Labels[i], s.Labels[j])
		return b.Votes*(votesOfJ-votesOfI) + b.Linear*(linearOfJ-linearOfI)
	})
}
