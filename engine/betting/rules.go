package betting

import (
	"cmp"
	"fmt"
)

// A Bettor decides what share of its wealth to stake.
type Bettor string

// The bettors.
const (
	Mixture Bettor = "mixture" // the mean of 19 bettors who always stake 5%, 10%, ..., 95%
	ONS     Bettor = "ons"     // online Newton step, staking at most half
)

// A Kernel measures how alike two values are.
type Kernel string

// The kernels.
const (
	// RBF is exp(-d²/2b²), which sees any kind of dependence. The bandwidth b of a
	// variable is the 0.9 quantile of the nonzero distances in its pilot, or 1.
	RBF Kernel = "rbf"
	// Linear is the product of the two values, which sees differences in means.
	Linear Kernel = "linear"
)

// Rules say how a game is played. A field left at zero takes its default.
type Rules struct {
	// Alpha is the level: a game rejects once its wealth reaches 1/Alpha. The default is 0.05.
	Alpha float64
	// MaxSteps is the most bets in a game. The default is 400.
	MaxSteps int
	// Family is the number of hypotheses that [Decide] will judge together. Play
	// ends at a wealth of 2·Family/Alpha, which is ample for that. The default is 1.
	Family int
	// Bettor is [Mixture] by default.
	Bettor Bettor
	// Kernel is [RBF] by default.
	Kernel Kernel
}

// Resolve returns the rules with their defaults filled in, or what is wrong with them.
func (r Rules) Resolve() (Rules, error) {
	r.Alpha = cmp.Or(r.Alpha, 0.05)
	r.MaxSteps = cmp.Or(r.MaxSteps, 400)
	r.Family = cmp.Or(r.Family, 1)
	r.Bettor = cmp.Or(r.Bettor, Mixture)
	r.Kernel = cmp.Or(r.Kernel, RBF)
	switch {
	case !(r.Alpha >= 1e-100 && r.Alpha < 1):
		return r, fmt.Errorf("betting: alpha is %v, want at least 1e-100 and less than 1", r.Alpha)
	case r.MaxSteps < 0 || r.Family < 0:
		return r, fmt.Errorf("betting: %d steps in a family of %d, want neither negative", r.MaxSteps, r.Family)
	case strategies[r.Bettor] == nil:
		return r, fmt.Errorf("betting: unknown bettor %q, want %q or %q", r.Bettor, Mixture, ONS)
	case r.Kernel != RBF && r.Kernel != Linear:
		return r, fmt.Errorf("betting: unknown kernel %q, want %q or %q", r.Kernel, RBF, Linear)
	}
	return r, nil
}
