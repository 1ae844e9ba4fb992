package lexicon

import (
	"bufio"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"
	"strings"
)

// Rows are the content of a table, sorted by key.
type Rows []Row

// A Row is a key with its numbers, in any order and perhaps repeated.
type Row struct {
	Key  string
	List []uint32
}

// Sort orders the rows by key.
func (rows Rows) Sort() {
	slices.SortFunc(rows, func(a, b Row) int { return strings.Compare(a.Key, b.Key) })
}

// Entries are the content of a table while it is being collected.
type Entries map[string][]uint32

// ToRows sorts each table's entries.
func ToRows(tables []Entries) []Rows {
	sorted := make([]Rows, len(tables))
	for i, entries := range tables {
		for key, list := range entries {
			sorted[i] = append(sorted[i], Row{key, list})
		}
		sorted[i].Sort()
	}
	return sorted
}

// writeTables lays the tables end to end, followed by their checksum.
func writeTables(w io.Writer, tables []Rows) error {
	checksum := crc32.NewIEEE()
	out := bufio.NewWriter(io.MultiWriter(w, checksum))
	for _, rows := range tables {
		writeTable(out, rows)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return binary.Write(w, binary.LittleEndian, checksum.Sum32())
}

// writeTable writes the number of rows, where each key ends, where each list
// ends, the lists, and the keys. A failed write shows when out is flushed.
func writeTable(out *bufio.Writer, rows Rows) {
	put := func(n int) { _, _ = out.Write(binary.LittleEndian.AppendUint32(out.AvailableBuffer(), uint32(n))) }
	putEnds := func(size func(Row) int) {
		end := 0
		put(end)
		for _, row := range rows {
			end += size(row)
			put(end)
		}
	}
	for i, row := range rows {
		slices.Sort(row.List)
		rows[i].List = slices.Compact(row.List)
	}
	put(len(rows))
	putEnds(func(row Row) int { return len(row.Key) })
	putEnds(func(row Row) int { return len(row.List) })
	for _, row := range rows {
		for _, n := range row.List {
			put(int(n))
		}
	}
	for _, row := range rows {
		_, _ = out.WriteString(row.Key)
	}
}
