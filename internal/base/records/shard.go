package records

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/imagename"
)

// maxMember bounds a caption or a JSON file inside a shard.
const maxMember = 16 << 20

// A member is a file in a WebDataset shard. Those that share a key, which is
// the path up to its name's first dot, are one sample.
type member struct {
	name, key, extension string
	row                  int
	content              io.Reader
}

// imageField names an image as Hugging Face's Parquet files do, without the
// .bytes and .path that follow. 7.jpg is "image", and 7.mask.png is "mask".
func (m member) imageField() string {
	return cmp.Or(strings.TrimPrefix(imagename.WithoutExtension("."+m.extension), "."), "image")
}

func (t *Table) readShard() (err error) {
	defer t.blame("tar file", &err)
	t.images = func(ctx context.Context, field string, each func(int, io.Reader) error) error {
		return eachMember(t.Path, func(m member) error {
			if !imagefile.Named(m.name) || m.imageField()+".bytes" != field || ctx.Err() != nil {
				return ctx.Err()
			}
			return each(m.row, m.content)
		})
	}
	return eachMember(t.Path, t.addMember)
}

func (t *Table) addMember(m member) error {
	if m.row == len(t.records) {
		t.records = append(t.records, record{place: Place{Prefix: t.Path + ", sample " + m.key}, cells: []cell{{field: t.field(keyField), text: m.key}}})
	}
	r := &t.records[m.row]
	if imagefile.Named(m.name) {
		r.cells = append(r.cells, cell{field: t.field(m.imageField() + ".bytes"), kind: bytesKind}, cell{field: t.field(m.imageField() + ".path"), text: m.name})
		return nil
	}
	if !hasExtension(m.name, ".txt", ".text", ".caption", ".json") {
		return nil
	}
	content, err := io.ReadAll(io.LimitReader(m.content, maxMember+1))
	switch text := strings.TrimPrefix(string(content), "\ufeff"); {
	case len(content) > maxMember:
		r.fault = fmt.Sprintf("%s is over the limit of 16 MiB", m.name)
	case !utf8.ValidString(text):
		r.fault = m.name + " is not UTF-8 text"
	case !hasExtension(m.name, ".json"):
		captions, _ := CaptionsIn(text)
		for _, caption := range captions {
			r.cells = append(r.cells, cell{field: t.field(m.extension), text: caption})
		}
	case !validJSON(text):
		r.fault = m.name + " is not valid JSON"
	default:
		r.cells = t.flatten(r.cells, m.extension, gjson.Parse(text), cell{}, 0)
	}
	return err
}

func eachMember(shard string, each func(member) error) error {
	head, err := readHead(shard)
	if err != nil {
		return err
	}
	file, err := os.Open(shard)
	if err != nil {
		return err
	}
	defer file.Close()
	var stream io.Reader = file // in which tar seeks past the images
	if bytes.HasPrefix(head, gzipMagic) {
		if stream, err = gzip.NewReader(file); err != nil {
			return err
		}
	}
	rows := map[string]int{}
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		m := member{name: path.Clean(header.Name), content: archive}
		folder, base := path.Split(m.name)
		stem, extension, _ := strings.Cut(base, ".")
		if header.Typeflag != tar.TypeReg || stem == "" || extension == "" {
			continue
		}
		m.key, m.extension = folder+stem, strings.ToLower(extension)
		if _, seen := rows[m.key]; !seen {
			rows[m.key] = len(rows)
		}
		m.row = rows[m.key]
		if err := each(m); err != nil {
			return err
		}
	}
}
