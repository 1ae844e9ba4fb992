// Package model makes a captioner of any family from its settings, with no regard to which.
//
// A [Family] is registered, and [Choose] finds the one that an experiment means. [Open] has it
// find its files, which gives a [Source] of inputs for images. [Source.Build] then makes the
// [Model], whose [Model.Key] says what its captions depend on.
package model
