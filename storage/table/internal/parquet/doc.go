// Package parquet reads Parquet files a page at a time.
//
// A file can be entered at any row group, and inside one if the columns in use
// have an offset index.
package parquet
