package columnar

var SpillThreshold = &spillAbove
