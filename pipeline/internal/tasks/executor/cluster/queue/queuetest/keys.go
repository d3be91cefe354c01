package queuetest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

var bookkeeping = regexp.MustCompile(`^asynq:(queues|servers|workers|\{.*\}:(processed|failed))`)

// Keys lists all keys in Redis but those that asynq keeps when it has no task.
func Keys(tb testing.TB, client *redis.Client) []string {
	tb.Helper()
	keys, err := client.Keys(tb.Context(), "*").Result()
	if err != nil {
		tb.Fatal(err)
	}
	return slices.DeleteFunc(keys, bookkeeping.MatchString)
}

// Lose takes the next message from a queue and gives it to nobody, as happens
// when Redis's answer to a server is lost. It reports whether there was one.
func Lose(tb testing.TB, client *redis.Client, queue string) bool {
	prefix := "asynq:{" + queue + "}:"
	return client.LMove(tb.Context(), prefix+"pending", prefix+"active", "RIGHT", "LEFT").Err() == nil
}

// Looks returns how often servers have tried to take a message.
func Looks(tb testing.TB, client *redis.Client) int {
	tb.Helper()
	stats := client.InfoMap(tb.Context(), "commandstats").Item("Commandstats", "cmdstat_rpoplpush")
	calls, _, _ := strings.Cut(strings.TrimPrefix(stats, "calls="), ",")
	n, err := strconv.Atoi(calls)
	if err != nil {
		tb.Fatalf("asynq no longer dequeues with RPOPLPUSH: %v", err)
	}
	return n
}
