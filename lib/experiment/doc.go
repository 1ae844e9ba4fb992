// Package experiment holds the typed settings of a run.
//
// An [Experiment] is a plain struct. Start from [Default], or [Load] a recipe or
// a YAML file, which states only what differs from the one that it extends:
//
//	extends: flickr8k
//	decoder:
//	  layers: 4
//
// A misspelt key or an impossible value is refused, with its file and line,
// before any work is done.
package experiment
