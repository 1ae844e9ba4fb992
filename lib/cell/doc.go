// Package cell makes the cells of a GoNB notebook short.
//
// Each cell is a program of its own, so its values end with it. [Keep] and [Run]
// pass runs from one cell to the next, [Must] ends a cell with one sentence in
// place of a stack trace, and [Context] lets an interrupt save the work so far:
//
//	run := cell.Must(lab.Lab{}.Train(cell.Context(), e))
//	cell.Keep("baseline", run)
//
// It does not link GoMLX, so a cell that only looks at runs starts quickly.
package cell
