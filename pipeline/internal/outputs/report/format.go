package report

import (
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/embaudit/embaudit/pipeline/result"
)

// round keeps the given number of significant digits, which keeps the page small.
func round(x float64, digits int) float64 {
	rounded, err := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64)
	if err != nil {
		return x // rounded up past the largest float
	}
	return rounded
}

// precise keeps four digits of a figure that the scripts round again. It never ends
// in 0 or 5 unless x does, so the two roundings give what one would.
func precise(x float64) float64 {
	text := strconv.FormatFloat(x, 'e', 3, 64)
	rounded, mantissa := round(x, 4), text[:max(strings.IndexByte(text, 'e'), 0)]
	if rounded == x || !strings.HasSuffix(mantissa, "0") && !strings.HasSuffix(mantissa, "5") {
		return rounded
	}
	unit := math.Pow(10, math.Floor(math.Log10(math.Abs(x)))-3)
	return round(rounded+math.Copysign(unit, x-rounded), 4)
}

func roundAll(values []float64) []float64 {
	rounded := make([]float64, len(values))
	for i, v := range values {
		rounded[i] = round(v, 3)
	}
	return rounded
}

// number writes x to three digits, as its namesake in dom.js does.
func number(x float64) string {
	text := humanize.Commaf(round(x, 3))
	if size := math.Abs(x); size >= 1e6 || size > 0 && size < 1e-4 {
		text = strings.NewReplacer("e-0", "e-", "e+0", "e+").Replace(strconv.FormatFloat(x, 'e', 1, 64))
	}
	return strings.ReplaceAll(text, "-", "−")
}

func percent(share float64) string {
	if share < 0.1 {
		return number(round(100*share, 2)) + "%"
	}
	return number(100*share) + "%"
}

func count(n int64) string { return humanize.Comma(n) }

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// clip shortens a name that no screen could show anyway.
func clip(text string) string { return clipTo(text, 120) }

// clipTo cuts the middle out of a text of over so many characters.
func clipTo(text string, most int) string {
	runes := []rune(text)
	if len(runes) <= most {
		return text
	}
	return string(runes[:most/2]) + "…" + string(runes[len(runes)-most/2+1:])
}

// doubtOf rounds the chance that a label is wrong to a whole percentage, but never up to
// certainty, or down to the limit from which it counts.
func doubtOf(chance float64) float64 {
	if chance > result.WrongLabelDoubt {
		chance = max(chance, result.WrongLabelDoubt+0.01)
	}
	return min(math.Round(100*chance)/100, 0.99)
}
