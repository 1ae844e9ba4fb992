package track

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/fileio"
)

// role makes the test binary one of these programs, each given a store's folder.
const role = "CAPLAB_TEST_ROLE"

var roles = map[string]func(Store){"steady": logSteadily, "churn": churn, "cramped": logWithoutRoom, "sharer": share}

func TestMain(m *testing.M) {
	if program := roles[os.Getenv(role)]; program != nil {
		program(Open(os.Args[1]))
		return
	}
	os.Exit(m.Run())
}

func child(t *testing.T, name string, store Store) *exec.Cmd {
	command := exec.CommandContext(t.Context(), os.Args[0], store.Dir())
	command.Env, command.Stderr, command.Dir = append(os.Environ(), role+"="+name), t.Output(), store.Dir()
	return command
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// reopen resumes the store's run or starts it, and returns its next step.
func reopen(store Store) (*Writer, int64) {
	runs := must(store.List())
	if len(runs) == 0 {
		return must(store.Create(Spec{Name: "victim"})), 0
	}
	w := must(runs[0].Resume(""))
	return w, int64(must(w.Sync())["a"])
}

// logSteadily never syncs. It prints each step that it has logged, and when.
func logSteadily(store Store) {
	for w, step := reopen(store); ; step++ {
		w.Log("a", step, 0, float64(step))
		fmt.Println(step, time.Now().UnixNano())
		time.Sleep(10 * time.Millisecond)
	}
}

// churn spends its life creating, resuming, rewinding and compacting. It prints
// each step that it has synced, as if that had been logged long ago.
func churn(store Store) {
	for {
		w, step := reopen(store)
		w.Log("a", step, 0, float64(step))
		mark := must(w.Sync())
		fmt.Println(step, 0)
		w.Log("undone", step, 0, 0)
		check(w.Rewind(mark))
		check(WriteTable(w, "table", 0, []Point{{Step: step}}))
		check(must(w.Close(Interrupted, nil)).Tag(fmt.Sprint(step % 3)))
	}
}

func TestAHundredKillsLoseNothingOlderThanASecond(t *testing.T) {
	var lanes sync.WaitGroup
	for lane := range uint64(10) {
		lanes.Go(func() {
			t.Run(fmt.Sprint(lane), func(t *testing.T) {
				random, store := rand.New(rand.NewPCG(lane, 0)), Open(t.TempDir())
				var oldest time.Duration
				for kill := range 10 {
					name, life := "steady", 2*time.Second
					if kill%2 == 0 {
						name, life = "churn", time.Duration(20*(kill+1))*time.Millisecond
					}
					oldest = max(oldest, killAndCheck(t, store, name, time.Duration(random.Int64N(int64(life)))))
				}
				t.Logf("the oldest point lost was %v old", oldest.Round(time.Millisecond))
				require.Positive(t, oldest, "no kill came while points were being logged")
			})
		})
	}
	lanes.Wait()
}

// killAndCheck returns the age of the oldest point that the kill lost.
func killAndCheck(t *testing.T, store Store, name string, after time.Duration) (oldest time.Duration) {
	var printed bytes.Buffer
	process := child(t, name, store)
	process.Stdout = &printed
	require.NoError(t, process.Start())
	time.Sleep(after)
	killed := time.Now()
	require.NoError(t, process.Process.Kill())
	require.EqualError(t, process.Wait(), "signal: killed")

	var runs []*Run
	// The victim's own child shares its lock until that one has become git.
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		var err error
		runs, err = store.List()
		require.NoError(t, err)
		for _, run := range runs {
			require.Equal(t, Interrupted, run.Status)
		}
	}, 5*time.Second, 5*time.Millisecond)
	require.LessOrEqual(t, len(runs), 1)
	var points []Point
	if len(runs) == 1 {
		points = must(runs[0].Points())["a"]
	}
	for i, point := range points {
		require.EqualValues(t, i, point.Value, "each point is there once, and in order")
	}
	for line := range strings.Lines(printed.String()) {
		var step, logged int64
		must(fmt.Sscan(line, &step, &logged))
		if step >= int64(len(points)) {
			oldest = max(oldest, killed.Sub(time.Unix(0, logged)))
			require.Less(t, oldest, time.Second, "%s lost step %d", name, step)
		}
	}
	require.NoError(t, filepath.WalkDir(store.Dir(), func(path string, _ fs.DirEntry, err error) error {
		switch filepath.Ext(path) {
		case ".parquet":
			_, err = fileio.ReadParquet[Point](path)
		case ".json":
			_, err = fileio.ReadJSON[any](path)
		}
		return err
	}))
	return oldest
}

func TestReadersSeeEachPointOnceWhileTheWriterCompacts(t *testing.T) {
	store := Open(t.TempDir())
	process := child(t, "churn", store)
	synced := bufio.NewScanner(must(process.StdoutPipe()))
	require.NoError(t, process.Start())
	defer func() { _, _ = process.Process.Kill(), process.Wait() }()
	require.True(t, synced.Scan())
	run := must(store.Find("victim"))
	for count, deadline := 1, time.Now().Add(time.Minute); count < 60; {
		points, err := run.Metric("a")
		require.NoError(t, err)
		require.GreaterOrEqual(t, len(points), count)
		count = len(points)
		require.EqualValues(t, count-1, points[count-1].Value)
		require.True(t, time.Now().Before(deadline), "the writer stalled")
	}
}

// logWithoutRoom meets a limit on the size of files, which fails a write as a full disk does.
func logWithoutRoom(store Store) {
	var roomy syscall.Rlimit
	check(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &roomy))
	cramped := syscall.Rlimit{Cur: 100, Max: roomy.Max}
	w := must(store.Create(Spec{Name: "cramped"}))

	check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &cramped))
	w.Log("a", 0, 0, 0)
	for w.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	fmt.Println(w.Err())
	check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &roomy))
	fmt.Println(must(w.Sync()), w.Err())

	check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &cramped))
	for step := range int64(3 * queueRows) {
		w.Log("a", step+1, 0, 0)
	}
	fmt.Println(len(w.queue.waiting()))
	run, err := w.Close(Finished, nil)
	fmt.Println(run.Status, errors.Is(err, syscall.EFBIG), err)
}

func TestAFullDiskIsAnErrorAndLosesNothingWritten(t *testing.T) {
	store := Open(t.TempDir())
	printed, err := child(t, "cramped", store).Output()
	require.NoError(t, err)
	require.Regexp(t, `^cannot write .*/metrics/\d+\.parquet: .*file too large
map\[a:1\] <nil>
65536
interrupted true logging stopped with 65536 points waiting: cannot write .*
$`, string(printed))
	w, next := reopen(store)
	require.EqualValues(t, 1, next)
	finish(t, w, Finished)
}

// share makes runs of its own, and tags the one that all sharers know.
func share(store Store) {
	common := must(store.Find("common"))
	for i := range 5 {
		must(Record(store, Spec{Name: "own"}, i, func(w *Writer) error {
			w.Log("a", 0, 0, float64(os.Getpid()))
			return common.Tag(w.ID())
		}))
	}
}

func TestProcessesShareAStoreAndALiveRunsTags(t *testing.T) {
	store := Open(t.TempDir())
	common := create(t, store, "common")
	var processes sync.WaitGroup
	for range 4 {
		processes.Go(func() { assert.NoError(t, child(t, "sharer", store).Run()) })
	}
	processes.Wait()
	var ids []string
	byProcess := map[float64]int{}
	for _, run := range must(store.Select(`name == "own" and status == "finished"`)) {
		ids = append(ids, run.ID)
		byProcess[values(t, run.Dir)[0]]++
	}
	require.Len(t, ids, 20, "runs started in the same second have their own ids")
	require.Len(t, byProcess, 4)
	require.ElementsMatch(t, ids, finish(t, common, Finished).Tags)
}
