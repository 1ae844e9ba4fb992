package textfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Caption is one row of a captions table. Its text may be empty.
type Caption struct {
	Line        int
	Image, Text string
	Split       string // if the header names such a column
}

// A Skip is a row that could not be read.
type Skip struct {
	Line int
	Why  string
}

// Column names, with the likeliest first: "id" names the image only where
// nothing better does.
var (
	imageColumns   = []string{"image", "file_name", "filename", "image_name", "image_file", "image_path", "image_id", "file", "path", "img", "photo", "id"}
	captionColumns = []string{"caption", "captions", "prediction", "text", "comment", "description", "sentence"}
)

var (
	separators = []rune{'\t', '|', ';', ','}
	imageName  = regexp.MustCompile(`(?i)\.(jpe?g|png|webp|gif|bmp|tiff?|hei[cf])(#\d+)?\s*$`)
	// The token file numbers an image's captions: name.jpg#0.
	captionNumber = regexp.MustCompile(`#\d+$`)
)

// sampleRows is how many rows are looked at to learn a table's layout.
const sampleRows = 50

// A layout says where a table keeps its image names and captions.
type layout struct {
	separator      rune
	header         int // its line, or 0
	columns        int
	image, caption int
	split          int // -1 if there is none
}

// Captions reads a table of image names and captions. Its separator is a comma,
// semicolon, tab or pipe. With a header, columns come in any order and others
// are ignored; without one, the image is the first column or the last.
func Captions(path string) ([]Caption, []Skip, error) {
	text, err := Read(path)
	if err != nil {
		return nil, nil, err
	}
	captions, skipped, err := parseCaptions(text)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return captions, skipped, nil
}

var errNoCaptions = errors.New("no captions found; expected rows of an image's name and its caption, such as: dog.jpg,A dog runs")

func parseCaptions(text string) (captions []Caption, skipped []Skip, err error) {
	table, err := layoutFromHeader(text)
	if errors.Is(err, errNoCaptions) {
		table, err = layoutFromRows(text)
	}
	if err != nil {
		return nil, nil, err
	}
	for r := range rows(text, table.separator) {
		if r.line <= table.header {
			continue
		}
		fields := table.rejoin(r.fields)
		switch {
		case len(fields) <= max(table.image, table.caption):
			skipped = append(skipped, Skip{r.line, fmt.Sprintf("has %d of %d columns", len(fields), table.columns)})
		case !filled(fields[table.image]):
			skipped = append(skipped, Skip{r.line, "names no image"})
		default:
			image := captionNumber.ReplaceAllString(strings.TrimSpace(fields[table.image]), "")
			caption := Caption{Line: r.line, Image: image, Text: strings.TrimSpace(fields[table.caption])}
			if table.split >= 0 && table.split < len(fields) {
				caption.Split = strings.TrimSpace(fields[table.split])
			}
			captions = append(captions, caption)
		}
	}
	if len(captions) == 0 {
		return nil, nil, errNoCaptions
	}
	return captions, skipped, nil
}

// rejoin mends a caption that holds the separator and was saved without quotes.
func (l layout) rejoin(fields []string) []string {
	fields = trimEmpty(fields, l.columns)
	end := l.caption + 1 + len(fields) - l.columns
	if end <= l.caption+1 {
		return fields
	}
	return slices.Replace(fields, l.caption, end, strings.Join(fields[l.caption:end], string(l.separator)))
}

// trimEmpty drops the empty columns that spreadsheets leave on the right.
func trimEmpty(fields []string, keep int) []string {
	for len(fields) > keep && !filled(fields[len(fields)-1]) {
		fields = fields[:len(fields)-1]
	}
	return fields
}

func layoutFromHeader(text string) (layout, error) {
	fault := errNoCaptions
	plain := strings.NewReplacer(" ", "_", "-", "_")
	for _, separator := range separators {
		for _, r := range sample(text, separator) {
			names := trimEmpty(r.fields, 0)
			if slices.ContainsFunc(names, imageName.MatchString) {
				break // the data has begun
			}
			for i, name := range names {
				names[i] = plain.Replace(strings.ToLower(strings.Trim(name, "# \t\u00a0")))
			}
			image, caption := column(names, imageColumns), column(names, captionColumns)
			split := slices.Index(names, "split")
			if image >= 0 && caption < 0 && split < 0 && len(names) == 2 {
				caption = 1 - image // whatever it is called
			}
			if image >= 0 && caption >= 0 {
				return layout{separator, r.line, len(names), image, caption, split}, nil
			}
			if image >= 0 && len(names) > 1 {
				fault = fmt.Errorf("line %d has the columns %s; name the one that holds the captions \"caption\"", r.line, strings.Join(names, ", "))
			}
		}
	}
	return layout{}, fault
}

func column(names, wanted []string) int {
	for _, name := range wanted {
		if i := slices.Index(names, name); i >= 0 {
			return i
		}
	}
	return -1
}

// layoutFromRows picks the layout under which the rows look most like an
// image's name beside a caption.
func layoutFromRows(text string) (best layout, err error) {
	most := 0
	for _, separator := range separators {
		first, last, numbered := 0, 0, 0
		sampled := sample(text, separator)
		for _, r := range sampled {
			if fields := trimEmpty(r.fields, 2); len(fields) >= 2 {
				first += nameLikeness(fields[0])
				last += nameLikeness(fields[len(fields)-1])
				if _, err := strconv.Atoi(strings.TrimSpace(fields[1])); err == nil && len(fields) > 2 {
					numbered++
				}
			}
		}
		if first > most {
			most, best = first, layout{separator: separator, columns: 2, caption: 1, split: -1}
			if numbered == len(sampled) { // image, caption number, caption
				best.columns, best.caption = 3, 2
			}
		}
		if last > most {
			most, best = last, layout{separator: separator, columns: 2, image: 1, split: -1}
		}
	}
	if most == 0 {
		return best, errNoCaptions
	}
	// A separator inside a caption is followed by a space, and is not in every row.
	sampled := sample(text, best.separator)
	if len(sampled) > 1 && !slices.ContainsFunc(sampled, func(r row) bool {
		fields := trimEmpty(r.fields, best.columns)
		return len(fields) <= best.columns || strings.HasPrefix(fields[best.caption+1], " ")
	}) {
		return best, errors.New("it has more columns than an image and a caption; add a header that names those two \"image\" and \"caption\"")
	}
	return best, nil
}

// nameLikeness is highest for a file name, and above zero for a bare id.
func nameLikeness(field string) int {
	field = strings.TrimSpace(field)
	switch {
	case strings.ContainsAny(field, string(separators)):
		return 0
	case imageName.MatchString(field):
		return 3
	case field != "" && !strings.Contains(field, " "):
		return 1
	}
	return 0
}

func sample(text string, separator rune) (first []row) {
	for r := range rows(text, separator) {
		if first = append(first, r); len(first) == sampleRows {
			break
		}
	}
	return first
}
