package dataset

import (
	"archive/tar"
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/caplab/caplab/internal/testenv"
)

// A sample is an image of a made-up data set. Its id is another image's number,
// and its name recurs in other folders.
type sample struct {
	id                   int
	name, split, content string
	captions             []string
}

func randomSamples(t *testing.T, random *rand.Rand) (all []sample) {
	words := []string{"a", "dog", "café", "runs,", `"big"`, "it's", "x;y", "red|blue", "狗", "train", "7"}
	count := 9 + random.IntN(8)
	for i, id := range random.Perm(count) {
		s := sample{id: id, split: splitOrder[i%3], content: string(testenv.PNG(t, i))}
		s.name = fmt.Sprintf("%s/%d.png", []string{"cats", "dogs"}[i%2], i/2)
		for range 1 + random.IntN(3) {
			caption := "one thing"
			for range 1 + random.IntN(5) {
				caption += " " + words[random.IntN(len(words))]
			}
			s.captions = append(s.captions, caption)
		}
		all = append(all, s)
	}
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

// A writer puts samples into files, with names of fields and an order of columns that it draws.
type writer struct {
	*testing.T
	random         *rand.Rand
	image, caption string
}

type object = map[string]any

func (w writer) json(value any) string {
	encoded, err := json.Marshal(value)
	require.NoError(w, err)
	return string(encoded)
}

func (w writer) objects(samples []sample, splits bool) (all []object) {
	for _, s := range samples {
		o := object{"id": s.id, w.image: s.name, w.caption: s.captions, "width": 24}
		if all = append(all, o); splits {
			o["split"] = s.split
		}
	}
	return all
}

// grid has a header, and then a row for each caption, a list in a cell, or a column for each caption.
func (w writer) grid(samples []sample, splits bool) [][]string {
	rows := [][]string{{"id", w.image, "split", w.caption}}
	shape := w.random.IntN(3)
	if shape == 2 {
		rows[0] = append(rows[0], w.caption+"2", w.caption+"3")
	}
	for _, s := range samples {
		start := []string{fmt.Sprint(s.id), s.name, s.split}
		switch shape {
		case 0:
			for _, caption := range s.captions {
				rows = append(rows, slices.Concat(start, []string{caption}))
			}
		case 1:
			rows = append(rows, append(start, w.json(s.captions)))
		default:
			rows = append(rows, slices.Concat(start, s.captions, make([]string, 3-len(s.captions))))
		}
	}
	order := slices.DeleteFunc(w.random.Perm(len(rows[0])), func(column int) bool { return column == 2 && !splits })
	for i, row := range rows {
		rows[i] = nil
		for _, column := range order {
			rows[i] = append(rows[i], row[column])
		}
	}
	return rows
}

func (w writer) delimited(samples []sample, splits bool) string {
	var text strings.Builder
	out := csv.NewWriter(&text)
	out.Comma, out.UseCRLF = rune(",;\t|"[w.random.IntN(4)]), w.random.IntN(2) == 0
	require.NoError(w, out.WriteAll(w.grid(samples, splits)))
	return text.String()
}

func (w writer) workbook(samples []sample) string {
	book := excelize.NewFile()
	for i, row := range w.grid(samples, true) {
		require.NoError(w, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+2), &row))
	}
	content, err := book.WriteToBuffer()
	require.NoError(w, err)
	return content.String()
}

func (w writer) coco(samples []sample) string {
	var images, annotations []object
	for _, s := range samples {
		images = append(images, object{"id": s.id, "file_name": s.name})
		for _, caption := range s.captions {
			annotations = append(annotations, object{"id": len(annotations), "image_id": s.id, "caption": caption})
		}
	}
	return w.json(object{"images": images, "annotations": annotations})
}

func (w writer) karpathy(samples []sample) string {
	var images []object
	for _, s := range samples {
		var sentences []object
		for _, caption := range s.captions {
			sentences = append(sentences, object{"raw": caption})
		}
		images = append(images, object{"imgid": s.id, "filepath": path.Dir(s.name), "filename": path.Base(s.name), "split": s.split, "sentences": sentences})
	}
	return w.json(object{"images": images})
}

func (w writer) parquet(samples []sample, inside bool) string {
	type image struct {
		Bytes []byte `parquet:"bytes,optional"`
		Path  string `parquet:"path,optional"`
	}
	type row struct {
		Captions []string `parquet:"captions,list"`
		ID       int      `parquet:"id"`
		Image    image    `parquet:"image"`
	}
	var rows []row
	for _, s := range samples {
		r := row{s.captions, s.id, image{Path: s.name}}
		if inside {
			r.Image = image{[]byte(s.content), path.Base(s.name)}
		}
		rows = append(rows, r)
	}
	var out bytes.Buffer
	require.NoError(w, parquet.Write(&out, rows, parquet.MaxRowsPerRowGroup(2)))
	return out.String()
}

func (w writer) shard(samples []sample) string {
	var members []string
	for _, s := range samples {
		members = append(members, s.name, s.content, strings.TrimSuffix(s.name, "png")+"txt", strings.Join(s.captions, "\n"))
	}
	return asTar(w.T, members...)
}

// asTar takes a name and then its content, for each member.
func asTar(t *testing.T, members ...string) string {
	t.Helper()
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for member := range slices.Chunk(members, 2) {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: member[0], Size: int64(len(member[1]))}))
		_, err := archive.Write([]byte(member[1]))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return out.String()
}

// everyForm returns the same data in each layout.
func (w writer) everyForm(samples []sample) map[string]files {
	bySplit, keyed, captions := map[string][]sample{}, object{}, object{}
	images, inSplits, sidecars, lists := files{}, files{}, files{}, files{}
	var lines []string
	for _, s := range samples {
		bySplit[s.split], captions[s.name] = append(bySplit[s.split], s), s.captions
		keyed[s.split] = w.objects(bySplit[s.split], false)
		images["photos/"+s.name], inSplits[s.split+"/"+s.name] = s.content, s.content
		sidecars[s.split+"/"+strings.TrimSuffix(s.name, "png")+"txt"] = strings.Join(s.captions, "\n")
		lists[s.split+".txt"] += s.name + "\n"
		lines = append(lines, w.json(w.objects([]sample{s}, true)[0]))
	}
	each := func(name string, write func([]sample) string) files {
		f := files{}
		for _, split := range splitOrder {
			f[fmt.Sprintf(name, split)] = write(bySplit[split])
		}
		return f
	}
	union := func(parts ...files) files {
		f := files{}
		for _, part := range parts {
			maps.Copy(f, part)
		}
		return f
	}
	table := func(s []sample) string { return w.delimited(s, false) }
	return map[string]files{
		"table":                  union(images, files{"my labels.csv": w.delimited(samples, true)}),
		"table and lists":        union(images, lists, files{"captions.txt": table(samples)}),
		"table for each split":   union(images, each("%s.tsv", table)),
		"table in each split":    union(inSplits, each("%s/metadata.csv", table)),
		"workbook":               union(images, files{"labels.xlsx": w.workbook(samples)}),
		"JSON":                   union(images, files{"data.json": w.json(w.objects(samples, true))}),
		"JSON Lines":             union(images, files{"metadata.jsonl": strings.Join(lines, "\n")}),
		"JSON by split":          union(images, files{"annotation.json": w.json(keyed)}),
		"JSON by name":           union(images, lists, files{"captions.json": w.json(captions)}),
		"COCO":                   union(inSplits, each("annotations/captions_%s.json", w.coco)),
		"Karpathy":               union(images, files{"dataset.json": w.karpathy(samples)}),
		"sidecars":               union(inSplits, sidecars),
		"Parquet":                union(images, each("%s.parquet", func(s []sample) string { return w.parquet(s, false) })),
		"Parquet, images inside": each("data/%s-00000-of-00001.parquet", func(s []sample) string { return w.parquet(s, true) }),
		"WebDataset":             each("%s/000.tar", w.shard),
	}
}

func TestOneDataSetReadsTheSameFromEveryForm(t *testing.T) {
	t.Setenv("CAPLAB_CACHE", t.TempDir())
	byContent := func(a, b sample) int { return cmp.Compare(a.content, b.content) }
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(names ...string) string { return names[random.IntN(len(names))] }
		w := writer{t, random, pick("image", "file_name", "Image Path", "src"), pick("caption", "text", "Description", "legend")}
		samples := randomSamples(t, random)
		want := slices.SortedFunc(slices.Values(samples), byContent)
		for form, f := range w.everyForm(samples) {
			about := fmt.Sprintf("%s, seed %d", form, seed)
			d, err := loadFrom(f.write(t))
			require.NoError(t, err, about)
			require.Empty(t, d.Skipped, about)
			require.Empty(t, slices.Concat(d.Warnings, d.UnusedImages), about)
			require.Empty(t, d.UnusedFiles, about)
			for _, source := range d.Sources() {
				require.Equal(t, source.Rows, source.Used, about)
			}
			require.Len(t, described(d), len(want), about)
			for _, image := range d.Images {
				content, err := os.ReadFile(image.Path)
				require.NoError(t, err)
				i, _ := slices.BinarySearchFunc(want, sample{content: string(content)}, byContent)
				require.Equal(t, want[i].captions, image.Captions, about)
				require.Equal(t, want[i].split, image.Split, about)
				require.Contains(t, []string{"", fmt.Sprint(want[i].id)}, image.AnnotationID, about)
			}
		}
	}
}
