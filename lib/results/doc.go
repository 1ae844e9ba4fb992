// Package results reads captioning runs back: their settings, their stored
// evaluations, and how they compare. It does not link GoMLX, so a program that
// only looks at runs builds and starts quickly. Package view draws them.
package results
