package slurm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// given returns the last of sbatch's options, with any value in the next argument, that a pattern matches from its start.
func given(options []string, pattern string) (found string, at, end int) {
	wanted := regexp.MustCompile("^(?:" + pattern + ")")
	for i, option := range options {
		next := i + 1
		if next < len(options) && !strings.HasPrefix(options[next], "-") {
			option, next = option+"="+options[next], next+1
		}
		if wanted.MatchString(option) {
			found, at, end = option, i, next
		}
	}
	return found, at, end
}

// isSet reports whether an option, or a variable that sbatch reads in its place, is given.
func isSet(options []string, pattern string, variables ...string) bool {
	found, _, _ := given(options, pattern)
	return found != "" || slices.ContainsFunc(variables, func(name string) bool { return os.Getenv(name) != "" })
}

func asksForGPU(options []string) bool {
	return isSet(options, `--gpus[a-z-]*=[^0]|-G=?[^0=]|--gres=.*gpu`, "SBATCH_GPUS", "SBATCH_GPUS_PER_NODE", "SBATCH_GPUS_PER_TASK")
}

// A task asks for so much, since Slurm's default is one core and that core's share of the memory.
const (
	usualCores  = 4
	usualMemory = 16 << 10 // MiB
)

// resources asks for the cores and memory that the user has not, as far as the cluster's largest node has them.
func resources(ctx context.Context, options []string) (asked []string) {
	cores, memory := usualCores, usualMemory
	if nodes, err := exec.CommandContext(ctx, "sinfo", "--noheader", "--exact", "--format=%c %m").Output(); err == nil && len(nodes) > 0 {
		mostCores, mostMemory := 1, 0
		for line := range strings.Lines(string(nodes)) {
			var c, m int
			_, _ = fmt.Sscan(line, &c, &m) // a site's banner counts for nothing
			mostCores, mostMemory = max(mostCores, c), max(mostMemory, m)
		}
		cores, memory = min(cores, mostCores), min(memory, mostMemory*9/10)
	}
	if !isSet(options, `-c|--cpus-per-|--exclusive`, "SBATCH_CPUS_PER_GPU", "SBATCH_EXCLUSIVE") {
		asked = append(asked, fmt.Sprint("--cpus-per-task=", cores))
	}
	// A cluster that does not count memory gives each node 1 MiB.
	if memory > 0 && !isSet(options, `--mem=|--mem-per-`, "SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU", "SBATCH_MEM_PER_GPU") {
		asked = append(asked, fmt.Sprintf("--mem=%dM", memory))
	}
	return asked
}

// arrayLimit returns the most tasks, numbered from 1, that an array may have.
func arrayLimit(ctx context.Context) int {
	config, _ := exec.CommandContext(ctx, "scontrol", "show", "config").Output() // without it, Slurm's default stands
	setting := func(pattern string, usual int) int {
		if match := regexp.MustCompile(pattern).FindSubmatch(config); match != nil {
			usual, _ = strconv.Atoi(string(match[1]))
		}
		return usual
	}
	highest := setting(`(?m)^MaxArraySize\s*=\s*(\d+)`, 1001) - 1
	return min(highest, setting(`max_array_tasks=(\d+)`, highest))
}

// An array is some of a sweep's trials. Its task number n is the trial offset+n.
type array struct {
	offset, tasks int
	indexes       string // as --array takes them
}

func (a array) logName() string {
	if a.offset == 0 {
		return "trial-%a.log"
	}
	return fmt.Sprint("trial-", a.offset, "+%a.log")
}

// split returns the arrays for so many trials, and the options without the user's own --array.
func split(trials, limit int, options []string) (arrays []array, rest []string, err error) {
	own, at, end := given(options, `--array=|-a`)
	own, rest = strings.TrimLeft(own, "-ary="), slices.Delete(slices.Clone(options), at, end)
	indexes, atOnce, throttled := strings.Cut(own, "%")
	switch all := fmt.Sprint("1-", trials); {
	case limit < 1:
		return nil, nil, errors.New("this cluster takes no job arrays, as its MaxArraySize is under 2; run the sweep without --slurm in as many jobs as you like")
	case trials <= limit:
		return []array{{tasks: trials, indexes: cmp.Or(own, all)}}, rest, nil
	case indexes != "" && indexes != all:
		return nil, nil, fmt.Errorf("the %d trials need several arrays of up to %d, so --array can only be %s%%N", trials, limit, all)
	}
	for offset := 0; offset < trials; offset += limit {
		a := array{offset: offset, tasks: min(limit, trials-offset)}
		if a.indexes = fmt.Sprint("1-", a.tasks); throttled {
			a.indexes += "%" + atOnce
		}
		arrays = append(arrays, a)
	}
	return arrays, rest, nil
}

var (
	// idLine is how --parsable gives a job's id and its cluster. A site may print anything around it.
	idLine  = regexp.MustCompile(`(?m)^(?:Submitted batch job )?(\d+)(?:(?:;| on cluster )(\S+))?\s*?$`)
	errNoID = errors.New("sbatch gave no job's id, so squeue must say whether it took the job")
)

// sbatch submits one array. Its status is that of the submission, but under --wait it may be the job's, which then has an id beside the error.
func sbatch(ctx context.Context, options, command []string, status io.Writer) (id, cluster string, err error) {
	var printed bytes.Buffer
	submit := exec.CommandContext(ctx, "sbatch", slices.Concat(options, command)...)
	submit.Stdout, submit.Stderr = &printed, status
	err = submit.Run()
	if matches := idLine.FindAllStringSubmatch(printed.String(), -1); matches != nil && (err == nil || isSet(options, `-W$|--wait$`, "SBATCH_WAIT")) {
		id, cluster = matches[len(matches)-1][1], matches[len(matches)-1][2]
	} else if status != nil {
		_, _ = printed.WriteTo(status) // it may say why
	}
	switch {
	case err != nil && id == "":
		err = cmp.Or(ctx.Err(), fmt.Errorf("sbatch did not take the job (%w)", err))
	case err != nil:
		err = cmp.Or(ctx.Err(), fmt.Errorf("job %s did not end well (%w)", id, err))
	case id == "":
		err = errNoID
	}
	return id, cluster, err
}
