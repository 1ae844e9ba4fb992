// Package suggest finds what a misspelt word was meant to be.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the choice that takes the fewest edits to reach from word,
// ignoring case. The first wins a tie, and no choices give "".
func Nearest(word string, choices []string) string {
	nearest, least := "", 0
	for i, choice := range choices {
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(choice))
		if i == 0 || distance < least {
			nearest, least = choice, distance
		}
	}
	return nearest
}
