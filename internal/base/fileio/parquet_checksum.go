package fileio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"strings"
)

// Parquet checksums only the bodies of its pages, so a flipped bit in a page's
// header or in the footer can change rows unnoticed. Two entries in the
// footer's metadata cover the rest. A file without them is read unchecked.
const (
	// groupsKey has "END:CRC" for each row group, which starts where the one before it ends.
	groupsKey = "caplab.row_groups"
	// footerKey has footerLabel and the footer's CRC, taken with unsealed in its place.
	footerKey   = "caplab.footer"
	footerLabel = "caplab-crc32:"
	unsealed    = "00000000"

	trailerSize = 8 // the footer's length, and the magic number
)

var errChecksum = errors.New("its checksum does not match")

// A sealer passes a Parquet file on to out, and keeps its checksums.
type sealer struct {
	out    io.Writer
	size   int64
	crc    uint32
	groups []string
}

func (s *sealer) Write(data []byte) (int, error) {
	s.size, s.crc = s.size+int64(len(data)), crc32.Update(s.crc, crc32.IEEETable, data)
	return s.out.Write(data)
}

func (s *sealer) endGroup() {
	s.groups, s.crc = append(s.groups, fmt.Sprintf("%d:%08x", s.size, s.crc)), 0
}

// seal puts the footer's checksum into tail, which is the end of a file.
func seal(tail []byte) {
	end := len(tail) - trailerSize
	footer := tail[end-int(binary.LittleEndian.Uint32(tail[end:])) : end]
	copy(checksumIn(footer), checksum(footer))
}

func checksum(data []byte) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE(data)) }

// checksumIn returns the digits after the last label, or nil. The metadata
// follows the columns' statistics, so a row that holds the label is passed over.
func checksumIn(footer []byte) []byte {
	at := bytes.LastIndex(footer, []byte(footerLabel))
	if start := at + len(footerLabel); at >= 0 && start+len(unsealed) <= len(footer) {
		return footer[start : start+len(unsealed)]
	}
	return nil
}

// checkFooter comes before any parsing, since a damaged length can make the
// parser ask for more memory than there is.
func checkFooter(file io.ReaderAt, size int64) error {
	var trailer [trailerSize]byte
	end := size - trailerSize
	_, err := file.ReadAt(trailer[:], end)
	length := int64(binary.LittleEndian.Uint32(trailer[:]))
	if err != nil || string(trailer[4:]) != "PAR1" || length > end {
		return errors.New("it does not end as a Parquet file does")
	}
	footer := make([]byte, length)
	if _, err := file.ReadAt(footer, end-length); err != nil {
		return err
	}
	digits := checksumIn(footer)
	want := string(digits)
	if copy(digits, unsealed) > 0 && checksum(footer) != want {
		return errChecksum
	}
	return nil
}

// checkGroup checks one row group against the entries under groupsKey.
func checkGroup(file io.ReaderAt, entries []string, index int, buffer []byte) error {
	var start int64
	if index > 0 {
		start, _ = parseEntry(entries[index-1])
	}
	end, want := parseEntry(entries[index])
	crc := crc32.NewIEEE()
	if _, err := io.CopyBuffer(crc, io.NewSectionReader(file, start, end-start), buffer); err != nil {
		return err
	}
	if fmt.Sprintf("%08x", crc.Sum32()) != want {
		return errChecksum
	}
	return nil
}

func parseEntry(entry string) (end int64, crc string) {
	digits, crc, _ := strings.Cut(entry, ":")
	end, _ = strconv.ParseInt(digits, 10, 64) // zero fails the check
	return end, crc
}
