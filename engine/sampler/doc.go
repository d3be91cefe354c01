// Package sampler draws from conditional laws that it estimates from the rows
// of a table, for the conditional and local tests of package betting.
//
// A [Split] serves conditional tests and a [Point] serves local ones. Both offer
// KDE, the sampler of Teneggi and Sulam (2024). It conditions only loosely, so among
// correlated concepts it makes irrelevant ones look important.
//
// Distances and ridges treat all concepts alike, so standardise them first. A score
// must have a value for each row, and a concept's number must be in range: as with a
// slice, anything else panics. A score that is not finite makes the test return an error.
package sampler
