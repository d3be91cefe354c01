// Package concepts is the step that tests, by betting, which concepts drive a classifier.
//
// Its stages, in order: concepts turns a sample of the rows into a narrow table of
// concept amounts and class scores; importance plays the games on that table; and
// placebos plays games that should be lost, to measure the tests' false alarms.
package concepts
