package fetch

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
)

var fileHash = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

func isGitID(hash string) bool { return len(hash) == 2*sha1.Size }

// matches reports whether there is a file at path with the given hash, which may
// be empty for any. The file is read only if it has changed since the last time.
func matches(ctx context.Context, path, hash string) bool {
	if hash == "" {
		return fileio.IsFile(path)
	}
	var got []string
	var err error
	if isGitID(hash) {
		got, err = cache.Remember(ctx, "git-id", []string{path}, func(path string) (string, error) { return hashFile(path, true) })
	} else {
		got, err = cache.Hashes(ctx, path)
	}
	return err == nil && got[0] == hash
}

// recordHash keeps beside a file the hash that it must go on having.
func recordHash(path, hash string) error { return cache.Put(path+".hash", []byte(hash)) }

// recordedHash is empty for a file that was put in place by hand.
func recordedHash(path string) string {
	if hash, err := os.ReadFile(path + ".hash"); err == nil && fileHash.Match(hash) {
		return string(hash)
	}
	return ""
}

// hashFile returns a file's SHA-256, or its id as a git blob.
func hashFile(path string, gitID bool) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	if gitID {
		hash = sha1.New()
		fmt.Fprintf(hash, "blob %d\x00", info.Size())
	}
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
