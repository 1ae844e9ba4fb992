package notebooks_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/app/cli"
	"github.com/caplab/caplab/internal/app/jupyter"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/track"
)

func TestMain(m *testing.M) { testenv.Main(m, cli.Main) }

// A project is a user's folder, outside the checkout.
type project struct {
	t             *testing.T
	dir, checkout string
}

func newProject(t *testing.T) project {
	if testing.Short() {
		t.Skip("builds the kernel, and trains in it")
	}
	testenv.Program(t, nil, "python3")
	t.Parallel()
	checkout, err := filepath.Abs("..")
	require.NoError(t, err)
	return project{t, t.TempDir(), checkout}
}

func (p project) caplab(args ...string) *exec.Cmd {
	command := testenv.Caplab(p.t, append([]string{"--device", "cpu"}, args...)...)
	command.Dir = p.dir
	return command
}

func (p project) runs(where string) []*track.Run {
	runs, err := track.Open(filepath.Join(p.dir, "runs")).Select(where)
	require.NoError(p.t, err)
	return runs
}

// edit puts a notebook in the project, with each old text replaced by the new one after it.
func (p project) edit(name string, oldNew ...string) (path string) {
	content, err := os.ReadFile(name)
	require.NoError(p.t, err)
	text := string(content)
	inJSON := strings.NewReplacer(`"`, `\"`).Replace
	for i := 0; i < len(oldNew); i += 2 {
		require.Contains(p.t, text, inJSON(oldNew[i]), name)
		text = strings.ReplaceAll(text, inJSON(oldNew[i]), inJSON(oldNew[i+1]))
	}
	return testenv.Write(p.t, p.dir, filepath.Join("notebooks", name), text)
}

// write puts a notebook of these cells in the project.
func (p project) write(cells ...string) (path string) {
	for i, cell := range cells {
		source, err := json.Marshal(cell)
		require.NoError(p.t, err)
		cells[i] = `{"cell_type": "code", "execution_count": null, "metadata": {}, "outputs": [], "source": ` + string(source) + "}"
	}
	return testenv.Write(p.t, p.dir, "notebooks/mine.ipynb", `{"nbformat": 4, "nbformat_minor": 4, "cells": [`+strings.Join(cells, ",")+
		`], "metadata": {"kernelspec": {"name": "caplab", "display_name": "Go"}}}`)
}

// An outcome is what a code cell showed.
type outcome struct{ text, html, raised string }

// failed looks at the output, since GoNB reports a panic or an exit to Jupyter as a success.
func (o outcome) failed() bool {
	return strings.Contains(o.text, "exit status") || strings.Contains(o.text, "signal:") || strings.Contains(o.html, "<p data-caplab-error")
}

type notebook struct {
	Cells []struct {
		Type    string   `json:"cell_type"`
		Source  []string `json:"source"`
		Outputs []struct {
			Text   []string `json:"text"`
			Raised string   `json:"evalue"`
			Data   struct {
				HTML []string `json:"text/html"`
			} `json:"data"`
		} `json:"outputs"`
	} `json:"cells"`
}

// execute runs every cell through the kernel. One that does not compile fails the test.
func (p project) execute(path string, flags ...string) (outcomes []outcome) {
	ctx := p.t.Context()
	kernel, err := jupyter.NewKernel(ctx, p.checkout, p.t.Output())
	require.NoError(p.t, err)
	kernel.Setenv("CAPLAB_DEVICE", "cpu")
	j, err := jupyter.Find(ctx, kernel, p.t.Output())
	require.NoError(p.t, err)
	command := j.Command(ctx, append([]string{"nbconvert", "--execute", "--to", "notebook", "--stdout", path}, flags...)...)
	var log strings.Builder
	command.Stderr = &log
	content, err := command.Output()
	require.NoError(p.t, err, log.String())
	var executed notebook
	require.NoError(p.t, json.Unmarshal(content, &executed))
	for _, cell := range executed.Cells {
		if cell.Type != "code" {
			continue
		}
		var o outcome
		for _, output := range cell.Outputs {
			o.raised += output.Raised
			o.text += strings.Join(output.Text, "")
			o.html += strings.Join(output.Data.HTML, "")
		}
		outcomes = append(outcomes, o)
	}
	return outcomes
}

// pass executes a notebook of which no cell may fail.
func (p project) pass(path string) []outcome {
	outcomes := p.execute(path)
	for i, o := range outcomes {
		_, complaint, _ := strings.Cut(o.html, "<p data-caplab-error")
		require.False(p.t, o.failed(), "code cell %d of %s: %s %.500s", i+1, filepath.Base(path), o.text, complaint)
	}
	return outcomes
}

// afterARestart runs one of a notebook's code cells, counted from its end, in a kernel that has run no other.
func (p project) afterARestart(path string, fromEnd int) (o outcome) {
	content, err := os.ReadFile(path)
	require.NoError(p.t, err)
	var n notebook
	require.NoError(p.t, json.Unmarshal(content, &n))
	var code []string
	for _, cell := range n.Cells {
		if cell.Type == "code" {
			code = append(code, strings.Join(cell.Source, ""))
		}
	}
	require.NoError(p.t, os.Rename(p.write(code[len(code)-fromEnd]), path)) // it is the same notebook, as its labels go
	return p.execute(path, "--allow-errors")[0]
}

// passToTheEnd is pass, after which the last cell must work in a new kernel.
func (p project) passToTheEnd(path string) []outcome {
	outcomes := p.pass(path)
	last := p.afterARestart(path, 1)
	require.False(p.t, last.failed() || last.text+last.html == "" || last.raised != "", "after a restart: %s %s %.300s", last.raised, last.text, last.html)
	return outcomes
}
