// Package nn is the thin layer between caplab's models and GoMLX.
//
// A model makes its parameters in a [Scope], and reads them from a [Pass] while
// a [Program] is built. The operations themselves are those of GoMLX's graph
// package. [Open] installs and starts the XLA plugin that runs them.
//
// Importing this package replaces GoMLX's gradient of matrix products, for the
// whole process, with an equal one that is many times faster.
package nn
