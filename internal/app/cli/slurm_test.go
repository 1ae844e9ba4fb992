package cli

import (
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

	submitted := printed[slurm.Submission](t, caplab(append(onSlurm, "--comment", "passed through", "--export=NONE")...))
	require.Equal(t, 6, submitted.Trials)
	arrays := strings.Split(submitted.Job, ",")
	require.Len(t, arrays, 2)
	first := arrays[0] + "_1"
	require.Regexp(t, "(?s)CPUs/Task=2.*Comment=passed through", slurmtest.Command(t, "scontrol", "show", "job", first))
	log := func(number int) string {
		said, _ := os.ReadFile(filepath.Join(submitted.Logs, "trial-"+[]string{"1", "2", "3", "4", "4+1", "4+2"}[number-1]+".log")) // it may not have started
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
		require.Contains(t, log(number), "finished")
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
	require.Equal(t, []string{"7", "cluster"}, []string{submitted.Job, submitted.Cluster})

	task := testenv.Caplab(t, slurm.Command, filepath.Join(submitted.Logs, "job.json"))
	task.Env = append(task.Env, "SLURM_ARRAY_TASK_ID=2")
	said, err := task.CombinedOutput()
	require.NoError(t, err, "%s", said)
	all := asJSON[[]*track.Run](t, "runs", "--runs", runs)
	require.Len(t, all, 1)
	require.Equal(t, "demo-small,beam=1", all[0].Name)
}

func TestSitesOwnWaysOfTakingAJob(t *testing.T) {
	sweep := func(bin string, args ...string) outcome {
		require.NoError(t, os.Chmod(bin+"/sbatch", 0o755))
		dir, err := filepath.Abs(bin)
		require.NoError(t, err)
		t.Setenv("PATH", dir)
		return caplab(append([]string{"sweep", "your-own", "--data", "data", "--set", "model.name=model", "--json"}, args...)...)
	}
	inCase(t, "slurm-banner")
	require.Equal(t, "4242", printed[slurm.Submission](t, sweep("accepts", "--vary", "lora.rank=2,4", "--slurm")).Job)
	refused := sweep("refuses", "--vary", "lora.rank=2,4", "--slurm")
	require.Equal(t, []any{1, ""}, []any{refused.status, refused.stdout})
	require.Regexp(t, "(?s)queue...FAILED.*did not take the job", refused.stderr)

	t.Log("a task has cores and memory unless the user says otherwise, and a GPU is never left idle in silence")
	testenv.Write(t, "echo", "sbatch", "#!/bin/sh\necho \"$@\" >&2; echo 1\n")
	require.Contains(t, sweep("echo", "--vary", "lora.rank=2,4", "--slurm").stderr, "--cpus-per-task=4 --mem=16384M")
	own := sweep("echo", "--vary", "lora.rank=2,4", "--slurm", "--", "-c8", "--mem-per-cpu", "1G", "-a", "1-2%1")
	require.NotRegexp(t, "--cpus-per-task|--mem=", own.stderr)
	require.Contains(t, own.stderr, "--array=1-2%1")
	require.Contains(t, sweep("echo", "--vary", "lora.rank=2,4", "--slurm", "--", "--gres", "gpu:1").stderr, "would train on the CPU")
	t.Setenv("CAPLAB_DEVICE", "")
	t.Setenv("CAPLAB_PRECISION", "float32")
	job := filepath.Join(printed[slurm.Submission](t, sweep("echo", "--vary", "lora.rank=2,4", "--slurm", "--", "--gpus=1")).Logs, "job.json")
	require.Contains(t, contentOf(t, job), `"Precision": "float32"`)
	task := testenv.Caplab(t, slurm.Command, job)
	task.Env = append(task.Env, "SLURM_ARRAY_TASK_ID=1", "SLURM_GPUS_ON_NODE=1", "CUDA_VISIBLE_DEVICES=")
	said, err := task.CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(said), "no NVIDIA GPU is visible")

	inCase(t, "slurm-array-limit")
	large := printed[slurm.Submission](t, sweep("bin", "--vary", "lora.rank=1..101", "--seeds", "10", "--slurm"))
	require.Equal(t, slurm.Submission{Job: "4242,4242", Trials: 1010, Tag: large.Tag, Logs: large.Logs}, large)
}
