package experiments

import "embed"

// Recipes holds one NAME.yaml for each recipe.
//
//go:embed *.yaml
var Recipes embed.FS
