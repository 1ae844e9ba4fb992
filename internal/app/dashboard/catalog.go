package dashboard

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/lib/track"
)

const (
	maxWarnings = 5
	// settling is how long a folder's every file is watched after it last changed.
	settling = time.Minute
)

// A catalog follows the runs in a folder. It reads again only those that are
// live or whose files have changed, and tells a page only what is new to it.
type catalog struct {
	dir, where string

	mu      sync.Mutex
	folders map[string]*folder  // by name
	listed  map[string]*listing // by id
	// version rises with each change. era changes when a run goes, or the server
	// starts again, and a page must then start over.
	version  int
	era      string
	warnings []string
}

// A folder is what was last read from one.
type folder struct {
	stamp [3]int64
	run   *track.Run
	err   error
	// read is when that was, and size that of its files then. Both are zero if it was at the start.
	read time.Time
	size int64
}

type listing struct {
	run       *track.Run
	described runview.Run
	version   int
	err       error
}

// changes is what a page is told.
type changes struct {
	Version string `json:"version"`
	// Whole says that Runs are all that there are.
	Whole    bool          `json:"whole"`
	Runs     []runview.Run `json:"runs"`
	Warnings []string      `json:"warnings"`
}

// since looks at the folder, and returns what has changed since a version that it gave.
func (c *catalog) since(version string) changes {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refresh()
	era, number, _ := strings.Cut(version, "-")
	known, _ := strconv.Atoi(number) // nothing is known at 0
	answer := changes{Version: fmt.Sprint(c.era, "-", c.version), Whole: era != c.era, Runs: []runview.Run{}, Warnings: c.warnings}
	for _, l := range c.listed {
		if answer.Whole || l.version > known {
			answer.Runs = append(answer.Runs, l.described)
		}
	}
	return answer
}

// find returns a run that is listed, or nil.
func (c *catalog) find(id string) *track.Run {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.era == "" {
		c.refresh()
	}
	if l := c.listed[id]; l != nil {
		return l.run
	}
	return nil
}

// all returns the runs that are listed, the oldest first.
func (c *catalog) all() (runs []*track.Run) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refresh()
	for _, l := range c.listed {
		runs = append(runs, l.run)
	}
	slices.SortFunc(runs, func(a, b *track.Run) int { return a.Created.Compare(b.Created) })
	return runs
}

func (c *catalog) refresh() {
	changed, err := c.scan()
	if !changed && err == nil && c.era != "" {
		return
	}
	var runs []*track.Run
	warnings := warn([]string{}, err)
	for _, name := range slices.Sorted(maps.Keys(c.folders)) {
		if f := c.folders[name]; f.err == nil {
			runs = append(runs, f.run)
		} else if !errors.Is(f.err, fs.ErrNotExist) {
			warnings = warn(warnings, f.err)
		}
	}
	slices.SortStableFunc(runs, func(a, b *track.Run) int { return a.Created.Compare(b.Created) })
	runs, err = track.Where(runs, c.where)
	warnings = warn(warnings, err)
	runs, _ = runview.Distinct(runs) // a run whose folder was copied counts once, and no runs are no fault
	c.version++
	c.list(runs)
	for _, run := range runs {
		warnings = warn(warnings, c.listed[run.ID].err)
	}
	if more := len(warnings) - maxWarnings; more > 0 {
		warnings = append(warnings[:maxWarnings], fmt.Sprintf("%d more runs are damaged", more))
	}
	c.warnings = warnings
}

// scan brings c.folders up to date, and reports whether any has changed.
func (c *catalog) scan() (changed bool, err error) {
	entries, err := os.ReadDir(c.dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	folders := make(map[string]*folder, len(entries))
	for _, entry := range entries {
		if entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		dir, last := filepath.Join(c.dir, entry.Name()), c.folders[entry.Name()]
		now := c.look(dir, last)
		folders[entry.Name()], changed = now, changed || now != last
	}
	changed, c.folders = changed || len(folders) != len(c.folders), folders
	return changed, err
}

// look returns last unless the folder has changed since.
func (c *catalog) look(dir string, last *folder) *folder {
	now := &folder{stamp: [3]int64{modified(dir, "run.json"), modified(dir, "tags.json"), modified(dir, "label.json")}}
	// A run that is killed changes no file, and only lets go of its lock.
	same, running := last != nil && last.stamp == now.stamp, last != nil && last.err == nil && last.run.Status == track.Running
	if same && !running && (!c.unsettled(last) || size(dir) == last.size) {
		return last
	}
	if c.era != "" {
		now.read, now.size = time.Now(), size(dir)
	}
	if now.run, now.err = track.ReadRun(dir); same && running && reflect.DeepEqual(now.run, last.run) {
		return last
	}
	return now
}

// unsettled reports whether a folder may be in the middle of a copy: it changed just now, or lacks a file.
func (c *catalog) unsettled(f *folder) bool {
	return time.Since(f.read) < settling || f.err == nil && c.listed[f.run.ID] != nil && c.listed[f.run.ID].err != nil
}

// size sums the bytes of a folder's files, as far as they can be read.
func size(dir string) (bytes int64) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil {
			bytes += 1 + info.Size()
		}
		return nil
	})
	return bytes
}

func modified(dir, name string) int64 {
	info, err := os.Stat(filepath.Join(dir, name))
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano()
}

// list brings c.listed up to date. Labels and groups depend on all the runs, so
// they are worked out again only when a run comes, goes, starts, stops, or is renamed or tagged.
func (c *catalog) list(runs []*track.Run) {
	var identities map[string]runview.Identity
	if len(runs) != len(c.listed) || slices.ContainsFunc(runs, func(run *track.Run) bool {
		return c.listed[run.ID] == nil || c.listed[run.ID].run.Status != run.Status || c.listed[run.ID].run.Name != run.Name || !slices.Equal(c.listed[run.ID].run.Tags, run.Tags)
	}) {
		identities = runview.Identify(runs)
	}
	listed, stayed := make(map[string]*listing, len(runs)), 0
	for _, run := range runs {
		l, identity := c.listed[run.ID], identities[run.ID]
		if l != nil {
			stayed, identity = stayed+1, cmp.Or(identity, l.described.Identity)
		}
		if l == nil || l.run != run || l.described.Identity != identity {
			l = &listing{run: run, described: runview.Describe(run, identity), version: c.version}
			l.err = captionview.AddIntervals(&l.described, run)
		}
		listed[run.ID] = l
	}
	if c.era == "" || stayed < len(c.listed) {
		c.era = rand.Text()
	}
	c.listed = listed
}
