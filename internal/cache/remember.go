package cache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
)

// A file younger than this could change again without its time changing, on
// file systems with coarse clocks, so nothing is remembered about it.
const settled = 2 * time.Second

type fact struct {
	Size, Modified int64
	Value          string
}

// A memo holds the facts of one kind about the files of one folder.
type memo struct {
	path    string
	facts   map[string]fact
	changed bool
}

// Hashes returns the SHA-256 of each file's content.
func Hashes(ctx context.Context, paths ...string) ([]string, error) {
	return Remember(ctx, "sha256", paths, hashFile)
}

// Key returns the SHA-256 of value's JSON form.
func Key[T any](value T) (string, error) {
	encoded, err := json.Marshal(value)
	return digest(encoded), err
}

// Remember returns compute's answer for each file. Answers are worked out in
// parallel, and kept under the name kind until a file's size or time changes.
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
		if err = errors.Join(absErr, statErr, running.Err()); err != nil {
			break
		}
		folder, name := filepath.Split(absolute)
		if memos[folder] == nil {
			memos[folder] = readMemo(filepath.Join(dir, digest([]byte(folder))+".json"))
		}
		now := fact{Size: info.Size(), Modified: info.ModTime().UnixNano()}
		if known, ok := memos[folder].facts[name]; ok && known.Size == now.Size && known.Modified == now.Modified {
			values[i] = known.Value
			continue
		}
		owner, keep := memos[folder], time.Since(info.ModTime()) > settled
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
		err = errors.Join(err, m.save())
	}
	return values, err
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

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
