// Package ipc reads Arrow IPC files and streams, and so Feather 2, a part of a
// buffer at a time.
//
// A file can be entered at any record batch, and at any row of one that is not
// compressed.
package ipc
