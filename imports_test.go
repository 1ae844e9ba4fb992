package main

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// A program that only reads, scores or charts runs builds in a fraction of the
// time as long as these stay free of GoMLX.
func TestReadersDoNotLinkGoMLX(t *testing.T) {
	args := []string{"list", "-deps"}
	for _, name := range []string{"experiment", "dataset", "text", "score", "track", "chart", "results"} {
		args = append(args, "./lib/"+name)
	}
	dependencies, err := exec.Command("go", args...).Output()
	require.NoError(t, err)
	require.Contains(t, string(dependencies), "parquet-go")
	require.NotContains(t, string(dependencies), "github.com/gomlx/gomlx")
	require.NotContains(t, string(dependencies), "go-xla/pkg/pjrt")
}
