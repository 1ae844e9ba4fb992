// Package experiments embeds the recipes, so that an installed binary can train
// them by name.
package experiments
