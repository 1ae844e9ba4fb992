package xlaplugin

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/caplab/caplab/internal/base/cache"
)

// A Store keeps compiled programs in the cache, a file each. A file is renamed into
// place, so processes need no lock: at worst, two compile the same program.
type Store struct {
	// Setting is all that the machine code depends on, besides the program and its options.
	Setting string

	unwritten sync.Map // by key, where the cache is read-only or full
}

func (s *Store) key(parts ...[]byte) string {
	hash := sha256.New()
	for _, part := range append(parts, []byte(s.Setting)) {
		fmt.Fprintln(hash, len(part))
		hash.Write(part)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// checksum starts a file. It covers the key too, so an entry under another's name is not run.
func checksum(key string, compiled []byte) []byte {
	hash := sha256.New()
	hash.Write([]byte(key))
	hash.Write(compiled)
	return hash.Sum(nil)
}

func entry(key string) (string, error) {
	root, err := cache.Root()
	return filepath.Join(root, "programs", key), err
}

// get returns nil for a program that is absent or damaged.
func (s *Store) get(key string) []byte {
	if compiled, ok := s.unwritten.Load(key); ok {
		return compiled.([]byte)
	}
	path, err := entry(key)
	if err != nil {
		return nil
	}
	content, err := os.ReadFile(path)
	if err != nil || len(content) <= sha256.Size || !bytes.Equal(content[:sha256.Size], checksum(key, content[sha256.Size:])) {
		return nil
	}
	return content[sha256.Size:]
}

func (s *Store) put(key string, compiled []byte) {
	if path, err := entry(key); err != nil || cache.Put(path, append(checksum(key, compiled), compiled...)) != nil {
		s.unwritten.Store(key, compiled)
	}
}
