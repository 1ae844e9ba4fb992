package lexicon

import (
	"encoding/binary"
	"sort"
)

// A Table maps keys to lists of numbers. It is searched as it lies in the
// file, so opening one costs no parsing. Keys are numbered in sorted order.
type Table struct {
	keyEnds, listEnds, values List
	keys                      []byte
}

// A List is a sorted run of numbers in a table.
type List []byte

// Len returns how many numbers the list has.
func (l List) Len() int { return len(l) / 4 }

// At returns the i-th number.
func (l List) At(i int) uint32 { return binary.LittleEndian.Uint32(l[4*i:]) }

// Seek drops the numbers below n, and reports whether n is next.
func (l List) Seek(n uint32) (rest List, found bool) {
	low, high := 0, l.Len()
	for low < high {
		if middle := (low + high) >> 1; l.At(middle) < n {
			low = middle + 1
		} else {
			high = middle
		}
	}
	rest = l[4*low:]
	return rest, len(rest) > 0 && rest.At(0) == n
}

// AppendTo appends the list's numbers to dst.
func (l List) AppendTo(dst []uint32) []uint32 {
	for i := range l.Len() {
		dst = append(dst, l.At(i))
	}
	return dst
}

// A Range is the keys numbered from Low up to, but not including, High.
type Range struct{ Low, High int }

// All returns the range of every key.
func (t *Table) All() Range { return Range{0, t.keyEnds.Len() - 1} }

// Find returns the number of a key, looking only within r. If there is no such
// key, it returns the number of the next.
func (t *Table) Find(r Range, key string) (number int, found bool) {
	number = r.Low + sort.Search(r.High-r.Low, func(i int) bool { return string(t.key(r.Low+i)) >= key })
	return number, number < r.High && string(t.key(number)) == key
}

// Narrow returns the part of r whose keys start with prefix.
func (t *Table) Narrow(r Range, prefix string) Range {
	r.Low, _ = t.Find(r, prefix)
	r.High = r.Low + sort.Search(r.High-r.Low, func(i int) bool {
		key := t.key(r.Low + i)
		return len(key) < len(prefix) || string(key[:len(prefix)]) != prefix
	})
	return r
}

// Get returns a key's list, and whether the table has that key.
func (t *Table) Get(key string) (List, bool) {
	number, found := t.Find(t.All(), key)
	if !found {
		return nil, false
	}
	return t.List(number), true
}

// List returns the list of the key with the given number.
func (t *Table) List(number int) List {
	return t.values[4*t.listEnds.At(number) : 4*t.listEnds.At(number+1)]
}

func (t *Table) key(number int) []byte { return t.keys[t.keyEnds.At(number):t.keyEnds.At(number+1)] }

// readTable reads the table that starts data, whose checksum has been verified.
func readTable(data []byte) (t *Table, rest []byte) {
	take := func(size uint32) []byte {
		part := data[:size]
		data = data[size:]
		return part
	}
	rows := int(List(take(4)).At(0))
	t = &Table{keyEnds: take(4 * uint32(rows+1)), listEnds: take(4 * uint32(rows+1))}
	t.values = take(4 * t.listEnds.At(rows))
	t.keys = take(t.keyEnds.At(rows))
	return t, data
}

// Overlap reports whether two sorted lists share a number.
func Overlap(a, b []uint32) bool {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			return true
		}
	}
	return false
}
