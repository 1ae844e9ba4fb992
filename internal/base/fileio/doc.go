// Package fileio finds, locks, maps, reads and writes files.
//
// What it writes is whole, and on disk before it takes its name, so that a crash
// leaves the old file or the new one. [ReadText] and [ParseJSONFile] are for
// files that people saved; [ReadJSON] and [ReadParquet] are for caplab's own.
package fileio
