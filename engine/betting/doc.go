// Package betting tests independence and conditional independence by betting.
//
// A bettor starts with a wealth of 1 and stakes part of it on each new
// observation, in a game that is fair if the null hypothesis holds. Wealth then
// reaches 1/α with probability at most α, however long the game lasts, and the
// final wealth is an e-value.
//
// [Global], [Conditional] and [Local] are the SKIT of Podkopaev et al. (2023)
// and the c-SKIT and x-SKIT of Teneggi and Sulam (2024). The last two take their
// draws from functions, so any sampler or classifier can stand behind them, and
// they are only as valid as those draws. A [Game] takes the caller's own
// statistic. [Pool] and [Decide] turn many games into verdicts at a chosen false
// discovery rate.
//
// Package importance runs all of this on a table of concepts and scores.
package betting
