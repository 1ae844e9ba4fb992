// Package experiments embeds the recipes, so that an installed binary can train
// them by name.
package experiments

import "embed"

// Recipes holds one NAME.yaml for each recipe.
//
//go:embed *.yaml
var Recipes embed.FS
