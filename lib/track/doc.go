// Package track keeps runs on disk. It knows nothing of captions or models, and
// needs neither a server nor cgo, so any Go program can use it.
//
// A [Store] is a folder of runs. [Record] makes a run of a function, and
// [Store.Create] starts one that the caller ends. Either way a [Writer] takes
// scalars, tables and files, and the run keeps the command, the git commit and
// the module versions that made it.
//
// A [Run] is what readers see: its settings, its status and each metric's last
// and best value from one small JSON file, and its points on request. [Where]
// and [Sort] choose among runs.
//
// Every file is written whole and renamed into place, and points reach the disk
// within a second. So pandas and DuckDB can read a run as it lies, even while it
// is live or after it was killed.
package track
