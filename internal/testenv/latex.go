package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// LaTeX compiles a document about a table, and fails the test if it cannot.
// The PDF is kept as name.pdf in the folder that CAPLAB_SCREENSHOTS names, if it is set.
func LaTeX(t testing.TB, name, table string) {
	t.Helper()
	source := Write(t, t.TempDir(), name+".tex", "\\documentclass{article}\n\\usepackage{booktabs}\n\\begin{document}\n"+table+"\\end{document}\n")
	command := exec.CommandContext(t.Context(), Program(t, nil, "pdflatex"), "-interaction=nonstopmode", "-halt-on-error", source)
	command.Dir = filepath.Dir(source)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if pdf, err := os.ReadFile(filepath.Join(command.Dir, name+".pdf")); err != nil {
		t.Fatal(err)
	} else if dir := os.Getenv("CAPLAB_SCREENSHOTS"); dir != "" {
		Write(t, dir, name+".pdf", pdf)
	}
}
