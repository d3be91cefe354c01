// Package neighbours is the step in which every row meets its nearest rows. It has these stages:
//
//	copies      rows that are equal, or all but, are linked; from then on the first of a set stands for all
//	check       a few rows meet all others exactly, which shows how deep and how wide the search must be
//	cells       where not all pairs meet, the rows are sent to the cells that they look into
//	neighbours  the rows meet, by blocks of shards or by cells, and each row's lists are merged
//
// A task holds the rows of a few cells, or two shards, and what it finds goes back by the shuffle.
package neighbours
