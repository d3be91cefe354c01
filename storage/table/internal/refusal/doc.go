// Package refusal is how a reader says that a file cannot be used: the error,
// the limits past which input is refused, and the quoting of users' text in messages.
package refusal
