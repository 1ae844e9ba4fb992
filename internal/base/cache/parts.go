package cache

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/caplab/caplab/internal/base/fileio"
)

// A Part is one of the cache's folders.
type Part struct {
	Name  string `json:"name"`
	Holds string `json:"holds"`
	Bytes int64  `json:"bytes"`
	// Entries are what can be pruned. The folder may hold other things too.
	Entries []Entry `json:"-"`

	// owns tells what caplab made from what a user keeps there, since the cache can be any folder.
	owns func(path string) bool
}

// An Entry is a file or a folder that is made again when it is next needed.
type Entry struct {
	Path  string
	Bytes int64
	Used  time.Time
}

func named(pattern string) func(path string) bool {
	return regexp.MustCompile("/" + strings.ReplaceAll(pattern, "HEX", "[0-9a-f]") + "$").MatchString
}

// locked reports whether [Ensure] made what is at path, by the empty lock that it leaves.
func locked(path string) bool {
	lock, err := os.Lstat(path + ".lock")
	return err == nil && lock.Mode().IsRegular() && lock.Size() == 0
}

func never(string) bool { return false }

var parts = []Part{
	{Name: "plugins", Holds: "XLA", owns: locked},
	{Name: "programs", Holds: "compiled programs", owns: named(`programs/(HEX{64}|tuning-HEX{24}/HEX+\.textproto)`)},
	{Name: "models", Holds: "pretrained weights", owns: locked},
	{Name: "features", Holds: "encoded images and captions", owns: named(`features/(HEX{24}/[^/]+|text-HEX{12})/HEX{2}/HEX{64}`)},
	{Name: "captions", Holds: "what caption has written", owns: named(`captions/(\d+-)?HEX{24}(\.jsonl)?`)},
	{Name: "images", Holds: "copies from Parquet files and shards", owns: locked},
	{Name: "merged", Holds: "pretrained captioners with an adapter added in", owns: locked},
	{Name: "decoded", Holds: "copies of HEIC and AVIF photos, which are slow to decode", owns: named(`decoded/HEX{2}/HEX{64}`)},
	{Name: "downloads", Holds: "archives, which have been unpacked", owns: locked},
	{Name: "metrics", Holds: "METEOR's indexes", owns: locked},
	{Name: "files", Holds: "what is known of your files", owns: named(`files/[^/]+/HEX{64}\.json`)},
	{Name: "scenes", Holds: "the demo's images", owns: locked},
	{Name: "sidecars", Holds: "which text files an earlier release drafted; never pruned", owns: never},
	{Name: "jupyter", Holds: "the kernel and JupyterLab; never pruned", owns: never},
}

// Parts measures the room that each of the cache's folders takes on the disk.
// It follows no links, and passes over what it cannot read.
func Parts(ctx context.Context) ([]Part, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	measured := slices.Clone(parts)
	for i := range measured {
		measured[i].measure(ctx, filepath.Join(root, measured[i].Name))
	}
	return measured, ctx.Err()
}

func (p *Part) measure(ctx context.Context, dir string) {
	var inside *Entry                                                                     // that which the walk is in
	_ = filepath.WalkDir(dir+"/", func(path string, found fs.DirEntry, err error) error { // the part itself may be a link
		if err != nil {
			return ctx.Err()
		}
		if inside == nil || !strings.HasPrefix(path, inside.Path+"/") {
			if inside = nil; p.owns(path) {
				p.Entries = append(p.Entries, Entry{Path: path})
				inside = &p.Entries[len(p.Entries)-1]
			}
		}
		info, err := found.Info()
		if err != nil || path == dir+"/" {
			return ctx.Err()
		}
		bytes := info.Sys().(*syscall.Stat_t).Blocks * 512 // a small file takes a whole block of the disk
		p.Bytes += bytes
		if inside != nil {
			inside.Bytes += bytes
		}
		if inside != nil && !info.IsDir() {
			inside.Used = slices.MaxFunc([]time.Time{inside.Used, lastUse(path, info)}, time.Time.Compare)
		}
		return ctx.Err()
	})
}

// lastUse is when a file was read or written. Most file systems note a reading once a day.
func lastUse(path string, info fs.FileInfo) time.Time {
	if info.Mode().Type() == fs.ModeSymlink {
		if target, err := os.Stat(path); err == nil {
			info = target
		}
	}
	return time.Unix(0, max(info.ModTime().UnixNano(), accessTime(info.Sys().(*syscall.Stat_t))))
}

// Stale returns the parts' entries that were last used before a time, and then as
// many more, the least recently used first, as bring the parts down to limit bytes.
func Stale(parts []Part, before time.Time, limit int64) (stale []Entry) {
	var entries []Entry
	var total int64
	for _, part := range parts {
		entries, total = append(entries, part.Entries...), total+part.Bytes
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(a.Used.Compare(b.Used), cmp.Compare(a.Path, b.Path)) })
	for _, entry := range entries {
		if !entry.Used.Before(before) && total <= limit {
			break
		}
		stale, total = append(stale, entry), total-entry.Bytes
	}
	return stale
}

// Remove deletes the entry. A folder is first renamed, so that no half of one is left to pass for the whole.
func (e Entry) Remove(ctx context.Context) error {
	if !locked(e.Path) {
		return os.RemoveAll(e.Path)
	}
	lock, err := fileio.Lock(ctx, e.Path+".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	partial := e.Path + ".partial"
	if err := cmp.Or(os.RemoveAll(partial), os.Rename(e.Path, partial)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(partial)
}
