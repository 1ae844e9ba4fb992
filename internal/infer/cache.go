package infer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"sync"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/spec"
)

// A captionCache is one file of lines for all the prompts and images of a key. Images
// that came from memory, such as uploads, have no hash and leave nothing in it.
type captionCache struct {
	path  string
	mu    sync.Mutex
	known map[question][]Candidate // nil until it is needed
}

type question struct{ Hash, Prompt string }

type entry struct {
	question
	Candidates []Candidate
	Checksum   uint32
}

// checksum fails for a number that JSON cannot hold.
func (e entry) checksum() (sum uint32, ok bool) {
	e.Checksum = 0
	line, err := json.Marshal(e)
	return crc32.ChecksumIEEE(line), err == nil
}

func openCache(key spec.Key) (*captionCache, error) {
	key.Prompt = "" // each entry has its own
	name, keyErr := cache.Key(key)
	dir, dirErr := cache.Dir("captions")
	return &captionCache{path: filepath.Join(dir, fmt.Sprintf("%d-%.24s.jsonl", spec.ResultsVersion, name))}, errors.Join(keyErr, dirErr)
}

// get returns the candidates for each request, or nil.
func (c *captionCache) get(requests []model.Request) [][]Candidate {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil && slices.ContainsFunc(requests, func(r model.Request) bool { return r.Hash != "" }) {
		c.known = map[question][]Candidate{}
		entries, _ := fileio.ReadLog[entry](c.path) // what is damaged is made again
		for _, e := range entries {
			if sum, _ := e.checksum(); sum == e.Checksum {
				c.known[e.question] = e.Candidates
			}
		}
	}
	found := make([][]Candidate, len(requests))
	for i, r := range requests {
		found[i] = c.known[question{r.Hash, r.Prompt}]
	}
	return found
}

// put keeps the answers to requests that get has been asked.
func (c *captionCache) put(ctx context.Context, requests []model.Request, found [][]Candidate) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var entries []entry
	for i, r := range requests {
		e := entry{question: question{r.Hash, r.Prompt}, Candidates: found[i]}
		if sum, ok := e.checksum(); ok && r.Hash != "" {
			e.Checksum, c.known[e.question] = sum, e.Candidates
			entries = append(entries, e)
		}
	}
	if entries == nil {
		return nil
	}
	log, err := fileio.OpenLog(ctx, c.path)
	if err != nil {
		return err
	}
	return errors.Join(fileio.Append(log, entries...), log.Close())
}
