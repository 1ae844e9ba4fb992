package cache

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/caplab/caplab/internal/base/fileio"
)

// A file that changed less than this ago could change again within the same tick
// of a file system's clock, so nothing is remembered about it.
var settled = 2 * time.Second

// A stamp differs whenever a file's content does. Size and modification time are
// not enough, as cp -p and rsync keep them; no program can set the change time.
type stamp struct {
	Size, Modified, Changed int64
	Inode                   uint64
}

func stampOf(info fs.FileInfo) stamp {
	stat := info.Sys().(*syscall.Stat_t)
	return stamp{info.Size(), info.ModTime().UnixNano(), changeTime(stat), stat.Ino}
}

func (s stamp) isSettled() bool { return time.Since(time.Unix(0, s.Changed)) > settled }

type fact struct {
	stamp
	Value string
}

// A memo holds the facts of one kind about the files of one folder.
type memo struct {
	path    string
	facts   map[string]fact
	changed bool
}

// Hashes returns the SHA-256 of each file's content.
func Hashes(ctx context.Context, paths ...string) ([]string, error) {
	return Remember(ctx, "sha256", paths, fileio.Digest)
}

// Key returns the SHA-256 of value's JSON form.
func Key[T any](value T) (string, error) {
	encoded, err := json.Marshal(value)
	return digest(encoded), err
}

// Remember returns compute's answer for each file. Answers are worked out in
// parallel, and kept under the name kind until the file changes or is replaced.
// An error from compute is returned and never kept. A path that cannot be looked
// at gives an [fs.PathError], which names it.
func Remember(ctx context.Context, kind string, paths []string, compute func(path string) (string, error)) ([]string, error) {
	dir, err := Dir("files", kind)
	if err != nil {
		return nil, err
	}
	type pending struct {
		memo *memo
		name string
		fact fact
	}
	memos := map[string]*memo{}
	values := make([]string, len(paths))
	fresh := make([]*pending, len(paths))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range paths {
		absolute, absErr := filepath.Abs(path)
		info, statErr := os.Stat(path)
		if err = cmp.Or(absErr, statErr, running.Err()); err != nil {
			break
		}
		folder, name := filepath.Split(absolute)
		if memos[folder] == nil {
			memos[folder] = readMemo(filepath.Join(dir, digest([]byte(folder))+".json"))
		}
		now := fact{stamp: stampOf(info)}
		if known, ok := memos[folder].facts[name]; ok && known.stamp == now.stamp {
			values[i] = known.Value
			continue
		}
		owner, keep := memos[folder], now.isSettled()
		group.Go(func() (err error) {
			if now.Value, err = compute(path); err == nil && keep {
				fresh[i] = &pending{owner, name, now}
			}
			values[i] = now.Value
			return err
		})
	}
	if failed := group.Wait(); failed != nil {
		err = failed
	}
	// Keep what was learned even after an interruption.
	for _, p := range fresh {
		if p != nil {
			p.memo.facts[p.name], p.memo.changed = p.fact, true
		}
	}
	for _, m := range memos {
		_ = m.save() // a memo only saves time, and the cache may be read-only
	}
	if err != nil {
		return nil, err
	}
	return values, nil
}

// readMemo treats a missing or damaged memo as empty: it only saves time.
func readMemo(path string) *memo {
	m := &memo{path: path}
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &m.facts) != nil || m.facts == nil {
		m.facts = map[string]fact{}
	}
	return m
}

func (m *memo) save() error {
	if !m.changed {
		return nil
	}
	data, err := json.Marshal(m.facts)
	if err != nil {
		return err
	}
	return Put(m.path, data)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// ShortKey returns the 64-bit FNV-1a of a text. Runs store it, so it must never change.
func ShortKey(text string) int64 {
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return int64(hash.Sum64())
}
