// Package refusal is how a table and its readers say that a file cannot be used: the error,
// the limits past which input is refused, and the quoting of users' text in messages.
package refusal
