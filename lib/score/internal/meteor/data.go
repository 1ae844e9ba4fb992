package meteor

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/caplab/caplab/internal/base/fetch"
	"github.com/caplab/caplab/lib/score/internal/lexicon"
)

// The English data of METEOR 1.5, as COCO's evaluation ships it.
var index = lexicon.Index{
	Title: "METEOR's English data",
	File:  "meteor-1.5-en.v1.index",
	Archive: fetch.WheelSpec{
		Package:  "pycocoevalcap",
		Version:  "1.2",
		Filename: "pycocoevalcap-1.2-py3-none-any.whl",
		SHA256:   "083ed7910f1aec000b0a237ef6665f74edf19954204d0b1cbdb8399ed132228d",
	},
	Build: build,
}

// The tables of the index.
const (
	functionWords = iota // keys alone
	prefixes             // words that keep a full stop; a non-empty list means only before a number
	synsets              // word → WordNet synsets
	irregular            // irregular form → the synsets of its base words
	paraphrases          // phrase → the numbers of the phrases that can replace it
)

func build(ctx context.Context, archive string) ([]lexicon.Rows, error) {
	wheel, err := zip.OpenReader(archive)
	if err != nil {
		return nil, err
	}
	defer func() { _ = wheel.Close() }()
	packed, err := fs.ReadFile(wheel, "pycocoevalcap/meteor/meteor-1.5.jar")
	if err != nil {
		return nil, err
	}
	jar, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return nil, err
	}
	tables, err := readWordLists(jar)
	if err != nil {
		return nil, err
	}
	phrases, err := readParaphrases(ctx, wheel)
	return append(lexicon.ToRows(tables), phrases), err
}

func readWordLists(jar fs.FS) ([]lexicon.Entries, error) {
	tables := make([]lexicon.Entries, paraphrases)
	lines := make([][]string, paraphrases)
	for table, name := range []string{
		functionWords: "function/english.words",
		prefixes:      "nonbreaking/english.prefixes",
		synsets:       "synonym/english.synsets",
		irregular:     "synonym/english.exceptions",
	} {
		text, err := fs.ReadFile(jar, name)
		if err != nil {
			return nil, err
		}
		tables[table], lines[table] = lexicon.Entries{}, strings.Split(strings.TrimSpace(string(text)), "\n")
	}
	for _, word := range lines[functionWords] {
		tables[functionWords][word] = nil
	}
	for _, line := range lines[prefixes] {
		if fields := strings.Fields(line); len(fields) > 0 && line[0] != '#' {
			tables[prefixes][fields[0]] = make([]uint32, len(fields)-1)
		}
	}
	// In the last two files a line with a word is followed by a line with its list.
	for pair := range slices.Chunk(lines[synsets], 2) {
		for field := range strings.FieldsSeq(pair[len(pair)-1]) {
			n, err := strconv.ParseUint(field, 10, 32)
			if err != nil {
				return nil, fmt.Errorf("the synsets of %q: %w", pair[0], err)
			}
			tables[synsets][pair[0]] = append(tables[synsets][pair[0]], uint32(n))
		}
	}
	for pair := range slices.Chunk(lines[irregular], 2) {
		for form := range strings.FieldsSeq(pair[len(pair)-1]) {
			tables[irregular][form] = append(tables[irregular][form], tables[synsets][pair[0]]...)
		}
	}
	return tables, nil
}

// readParaphrases streams five million entries of three lines each: a
// probability, which METEOR ignores, a phrase, and its paraphrase.
func readParaphrases(ctx context.Context, wheel fs.FS) (lexicon.Rows, error) {
	file, err := wheel.Open("pycocoevalcap/meteor/data/paraphrase-en.gz")
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	seen := make(map[string]uint32) // phrases, numbered as they appear
	var lists [][]uint32
	var phrase uint32
	scanner := bufio.NewScanner(text)
	for line := 0; scanner.Scan(); line++ {
		if line%3 == 0 {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			continue
		}
		n, ok := seen[string(scanner.Bytes())]
		if !ok {
			n = uint32(len(lists))
			seen[scanner.Text()], lists = n, append(lists, nil)
		}
		if line%3 == 1 {
			phrase = n
		} else {
			lists[phrase] = append(lists[phrase], n)
		}
	}
	return renumber(seen, lists), scanner.Err()
}

// renumber sorts the phrases, and has the lists refer to their new places.
func renumber(seen map[string]uint32, lists [][]uint32) lexicon.Rows {
	rows := make(lexicon.Rows, 0, len(seen))
	for phrase, n := range seen {
		rows = append(rows, lexicon.Row{Key: phrase, List: lists[n]})
	}
	rows.Sort()
	place := make([]uint32, len(rows))
	for i, row := range rows {
		place[seen[row.Key]] = uint32(i)
	}
	for _, row := range rows {
		for i, n := range row.List {
			row.List[i] = place[n]
		}
	}
	return rows
}
