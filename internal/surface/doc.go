// Package surface has no code but its tests, which hold what embaudit publishes
// against the source: the JSON Schemas in schemas/, the tables in docs/reference,
// and the record in api/ of the commands, spec keys and outputs that users may rely on.
//
// After a change, rewrite the schemas and tables, and record the new names:
//
//	go test ./internal/surface -update
//
// That never drops a line from api/, so removing or changing a name still fails.
// The flag -reset drops them too, and is for a release that may break its users.
package surface
