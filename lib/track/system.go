package track

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

const systemPrefix = "system/"

func isSystem(name string) bool { return strings.HasPrefix(name, systemPrefix) }

// monitor logs the use of the machine until ctx ends. The samples start a second
// apart and spread to half a minute, so a short run has a curve and a long one
// no flood. What cannot be measured is left out, and never stops a run.
func (w *Writer) monitor(ctx context.Context, device string) {
	log := func(name string, value float64) {
		step, epoch := w.queue.position()
		w.Log(systemPrefix+name, step, epoch, value)
	}
	self, started := &process.Process{Pid: int32(os.Getpid())}, time.Now()
	_, _ = self.Percent(0) // each call measures from the one before
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(max(time.Since(started)/10, time.Second), 30*time.Second)):
		}
		if percent, err := self.Percent(0); err == nil {
			log("cpu_percent", percent)
		}
		if memory, err := self.MemoryInfo(); err == nil {
			log("memory_mib", float64(memory.RSS)/(1<<20))
		}
		if device != "cpu" {
			sampleGPUs(ctx, log)
		}
	}
}

func sampleGPUs(ctx context.Context, log func(name string, value float64)) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	query := exec.CommandContext(ctx, "nvidia-smi", "--query-gpu=index,utilization.gpu,memory.used", "--format=csv,noheader,nounits")
	query.WaitDelay = time.Second
	table, err := query.Output()
	if err != nil {
		return
	}
	for line := range strings.Lines(string(table)) {
		cells := strings.Split(strings.TrimSpace(line), ", ")
		if len(cells) != 3 {
			continue
		}
		for i, name := range []string{"percent", "memory_mib"} {
			// A card that cannot tell prints [N/A].
			if value, err := strconv.ParseFloat(cells[i+1], 64); err == nil {
				log("gpu"+cells[0]+"_"+name, value)
			}
		}
	}
}
