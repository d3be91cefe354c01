// Package tabletest writes small files of every format and loads them whole, for
// the tests of the table and of its formats.
package tabletest
