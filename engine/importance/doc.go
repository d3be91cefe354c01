// Package importance finds the concepts that a classifier's score depends on,
// with control of false discoveries.
//
// A [Study] holds the amount of each concept in each row. It answers a [Question]
// about a score by playing betting games on every concept. The classifier is never
// run: its scores on the same rows are enough.
//
// The default sampler, [Residual], bets on every row and gives each effect an
// interval. [KDE] plays the games of package betting on draws from package sampler.
//
// The global test has an exact level. The other two are only as good as their
// sampler, and [Study.Placebos] measures how good that is on the data at hand.
package importance
