package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/app/slurm"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/slurmtest"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/track"
)

func TestASlurmSweepWithATrialQueuedAgainGivesTheRunsOfALocalOne(t *testing.T) {
	slurmtest.Start(t)
	t.Setenv(testenv.AsCaplab, "1") // for the jobs, which run a copy of this test's binary
	dir := t.TempDir()
	t.Chdir(dir)
	const awkward = "it's $(touch shell) `touch shell`; 100%a"
	require.NoError(t, dataset.DrawScenes(awkward+" data", 40, 5))
	sweep := []string{"sweep", "demo-small", "--data", awkward + " data", "--vary", "train.epochs=60,2", "--seeds", "3", "--tag", "$(touch${IFS}shell)"}
	for _, setting := range []string{"encoder.size=16", "encoder.width=4", "encoder.grid=0", "decoder.name=lstm", "decoder.embedding=4", "decoder.hidden=4", "data.max_words=3", "train.batch=2", "train.patience=0"} {
		sweep = append(sweep, "--set", setting)
	}
	store := track.Open(filepath.Join(dir, awkward))
	onSlurm := slices.Concat(sweep, []string{"--runs", awkward, "--json", "--device", "cpu", "--slurm", "--"})

	refused := caplab(append(onSlurm, "--partition", "absent")...)
	require.Equal(t, 1, refused.status)
	require.Contains(t, refused.stderr, "invalid partition")

	submitted := printed[slurm.Submission](t, caplab(append(onSlurm, "--comment", "passed through")...))
	require.Equal(t, 6, submitted.Trials)
	first := submitted.Job + "_1"
	require.Contains(t, slurmtest.Command(t, "scontrol", "show", "job", first), "Comment=passed through")
	log := func(number int) string {
		said, _ := os.ReadFile(filepath.Join(submitted.Logs, fmt.Sprintf("trial-%d.log", number))) // it may not have started
		return string(said)
	}
	require.Eventually(t, func() bool { return log(1) != "" }, 30*time.Second, 10*time.Millisecond)
	require.Eventually(t, func() bool { return strings.Contains(log(1), "epoch 2/60") }, 3*time.Minute, 10*time.Millisecond)
	slurmtest.Command(t, "scontrol", "requeue", first)
	require.Eventually(t, func() bool { // Slurm would hold it back for a while
		_ = exec.Command("scontrol", "update", "JobId="+first, "StartTime=now").Run() // which it refuses unless the job is waiting
		left, err := exec.Command("squeue", "--noheader").Output()
		return err == nil && len(left) == 0
	}, 5*time.Minute, time.Second)
	require.Contains(t, log(1), "is saved")
	for number := 1; number <= 6; number++ {
		require.NotContains(t, log(number), "encoding")
	}

	queued, err := store.List()
	require.NoError(t, err)
	require.Len(t, queued, 6)
	for _, local := range asJSON[[]*track.Run](t, append(sweep, "--runs", "local")...) {
		run := queued[slices.IndexFunc(queued, func(run *track.Run) bool { return run.Fingerprint == local.Fingerprint })]
		require.Equal(t, track.Finished, run.Status)
		require.Equal(t, local.Name, run.Name)
		require.Equal(t, local.Tags, run.Tags)
		require.Equal(t, local.Scores, run.Scores)
		require.Equal(t, losses(t, filepath.Join("local", local.ID)), losses(t, run.Dir))
		require.Equal(t, strings.Contains(log(1), run.ID), len(run.Attempts) == 2)
	}
	require.NoFileExists(t, "shell")
}

func losses(t *testing.T, dir string) (values []float64) {
	t.Helper()
	run, err := track.ReadRun(dir)
	require.NoError(t, err)
	points, err := run.Metric("train/loss")
	require.NoError(t, err)
	require.NotEmpty(t, points)
	for _, point := range points {
		values = append(values, point.Value)
	}
	return values
}

func TestTrialsThatShareARunNameItAfterTheFirstInAnyOrder(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "sbatch"), []byte("#!/bin/sh\necho '7;cluster'\n"), 0o755))
	require.NoError(t, dataset.DrawScenes(filepath.Join(dir, "data"), 40, 5))
	runs := filepath.Join(dir, "runs")
	submitted := asJSON[slurm.Submission](t, "sweep", "demo-small", "--data", filepath.Join(dir, "data"), "--runs", runs, "--slurm",
		"--vary", "search.beam=1,2", "--set", "train.epochs=1", "--set", "encoder.size=16", "--set", "encoder.grid=0")
	require.Equal(t, "7", submitted.Job)

	task := testenv.Caplab(t, slurm.Command, filepath.Join(submitted.Logs, "job.json"))
	task.Env = append(task.Env, "SLURM_ARRAY_TASK_ID=2")
	said, err := task.CombinedOutput()
	require.NoError(t, err, "%s", said)
	all := asJSON[[]*track.Run](t, "runs", "--runs", runs)
	require.Len(t, all, 1)
	require.Equal(t, "demo-small,beam=1", all[0].Name)
}
