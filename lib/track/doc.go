// Package track keeps runs on disk. It knows nothing of captions or models, so
// any Go program can use it.
//
// A [Store] is a folder of runs. [Store.Create] starts one and returns its
// [Writer], which logs points to Parquet about once a second. A [Run] is what
// readers see: its settings, its status and each metric's last and best value
// from one small JSON file, and its points on request.
//
// Every file is written whole and renamed into place, so pandas and DuckDB can
// read a run as it lies, even while it is live or after it was killed.
package track
