package records

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/caplab/caplab/internal/testenv"
)

func choose(t *testing.T, content string, request Request) (*Table, Fields, error) {
	t.Helper()
	source, err := Open(testenv.Write(t, t.TempDir(), "captions.txt", content))
	if err != nil {
		return nil, Fields{}, err
	}
	table, err := source.Table()
	if err != nil {
		return nil, Fields{}, err
	}
	fields, err := table.Choose(request)
	return table, fields, err
}

func read(t *testing.T, content string, request Request) (rows []Row, faults []string, err error) {
	t.Helper()
	table, fields, err := choose(t, content, request)
	if err != nil {
		return nil, nil, err
	}
	for _, row := range table.Rows(fields) {
		if row.Fault != "" {
			faults = append(faults, fmt.Sprint(row.Place.Number, ": ", row.Fault))
		} else {
			rows = append(rows, row)
		}
	}
	require.Equal(t, table.Len(), len(rows)+len(faults))
	return rows, faults, nil
}

func pairs(rows []Row) (all [][2]string) {
	for _, row := range rows {
		for _, caption := range row.Captions {
			all = append(all, [2]string{row.Image, caption})
		}
	}
	return all
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const clean = "image,caption\na.jpg,\"A dog , running .\"\nb c.jpg,Un café\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"clean":                    clean,
		"no quotes":                strings.ReplaceAll(clean, `"`, ""),
		"no header":                "a.jpg,A dog , running .\nb c.jpg,Un café",
		"byte-order mark":          "\ufeff" + clean,
		"UTF-16":                   utf16,
		"CRLF":                     strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                       strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons":               "image;caption\na.jpg;A dog , running .\nb c.jpg;Un café\n",
		"semicolons, headless":     "a.jpg;A dog , running .\nb c.jpg;Un café\n",
		"tabs":                     "image\tcaption\na.jpg\tA dog , running .\nb c.jpg\tUn café\n",
		"token file":               "a.jpg#0\tA dog , running .\nb c.jpg#4\tUn café\n",
		"capitals":                 "File Name , CAPTION\n\"a.jpg\", \"A dog , running .\"\n b c.jpg , Un café \n",
		"a column's own name":      "Photo,Légende\na.jpg,A dog , running .\nb c.jpg,Un café\n",
		"blank rows":               "\nimage,caption\n\n,\na.jpg,A dog , running .\n  \nb c.jpg,Un café\n,\n",
		"swapped":                  "caption,image\nA dog , running .,a.jpg\nUn café,b c.jpg\n",
		"swapped, headless":        "\"A dog , running .\",a.jpg\nUn café,b c.jpg\n",
		"title and sep line":       "sep=;\nMy photos\nimage;caption\na.jpg;A dog , running .\nb c.jpg;Un café\n",
		"index column":             ",image,caption,id\n0,a.jpg,\"A dog , running .\",7\n1,b c.jpg,Un café,8\n",
		"empty columns":            "image,caption,,\na.jpg,\"A dog , running .\",,\nb c.jpg,Un café,,\n",
		"unknown names":            "Bild,Titel,Ort\na.jpg,\"A dog , running .\",Bonn\nb c.jpg,Un café,Ulm\n",
		"a third column, headless": "a.jpg\tA dog , running .\tchecked\nb c.jpg\tUn café\tchecked\n",
		"JSON Lines that differ":   `{"file_name": "a.jpg", "text": "A dog , running ."}` + "\n" + `{"image": "b c.jpg", "caption": "Un café"}`,
		"JSON pairs":               `[["a.jpg", "A dog , running ."], ["b c.jpg", "Un café"]]`,
		"JSON columns":             `{"image": {"0": "a.jpg", "1": "b c.jpg"}, "caption": {"0": "A dog , running .", "1": "Un café"}}`,
		"JSON by name":             `{"a.jpg": {"caption": "A dog , running .", "tags": "dog, grass"}, "b c.jpg": {"caption": "Un café"}}`,
		"JSON lists by name":       `{"a.jpg": [{"caption": "A dog , running ."}], "b c.jpg": [{"caption": "Un café"}]}`,
		"JSON in a wrapper":        `{"id": 3, "licenses": [{"name": "for all"}], "data": [{"path": "a.jpg", "alt": "A dog , running ."}, {"path": "b c.jpg", "alt": "Un café"}]}`,
		"Flickr30k":                "image_name| comment_number| comment\na.jpg| 0| A dog , running .\nb c.jpg| 1| Un café\n",
		"Flickr30k, commas":        "image_name,comment_number,comment\na.jpg, 0, A dog , running .\nb c.jpg, 1, Un café\n",
		"Flickr30k, headless":      "a.jpg| 0| A dog , running .\nb c.jpg| 1| Un café\n",
	} {
		captions, skipped, err := read(t, content, Request{})
		require.NoError(t, err, name)
		require.Empty(t, skipped, name)
		require.Equal(t, [][2]string{{"a.jpg", "A dog , running ."}, {"b c.jpg", "Un café"}}, pairs(captions), name)
	}
}

func TestQuotesInsideCaptions(t *testing.T) {
	captions, skipped, err := read(t, "a.jpg,A 12\" record\nb.jpg,\"Stop\" , says a sign\nc.jpg,\"An open quote\nd.jpg,and a closed one\"\n"+
		"e.jpg,\"Two\nlines, and \"\"quotes\"\"\"\nf.jpg,last\n", Request{})
	require.NoError(t, err)
	require.Empty(t, skipped)
	require.Equal(t, [][2]string{
		{"a.jpg", `A 12" record`}, {"b.jpg", `"Stop" , says a sign`}, {"c.jpg", `"An open quote`}, {"d.jpg", `and a closed one"`},
		{"e.jpg", "Two\nlines, and \"quotes\""}, {"f.jpg", "last"},
	}, pairs(captions))
	require.Equal(t, 7, captions[5].Place.Number)
}

func TestARowWithoutItsSecondPipeIsANamedSkip(t *testing.T) {
	captions, skipped, err := read(t, "image_name| comment_number| comment\nx.jpg| 3| A cat .\nx.jpg| 4   A dog runs .\n", Request{})
	require.NoError(t, err)
	require.Len(t, captions, 1)
	require.Equal(t, []string{"3: the row has 2 of 3 columns"}, skipped)
}

func TestFieldsAreChosenByNamesAndValues(t *testing.T) {
	numbered := func(name string) bool { return name == "1" || name == "2" || strings.HasSuffix(name, ".png") }
	for _, c := range []struct {
		content string
		request Request
		want    string
	}{
		{"id,src,caption\n1,0.png,a b\n2,1.png,c d", Request{Exists: numbered}, `image names from "src"; captions from "caption"; ids from "id"`},
		{"id,url,caption\n1,http://a.invalid/x.jpg,a b", Request{Exists: numbered}, `image names from "id"; captions from "caption"`},
		{"mask,image,text,notes\nm.png,a.png,a b,c d", Request{}, `image names from "image"; captions from "text"; not the text in "notes"`},
		{"filename,path,caption_id,sentence\n1.png,a/1.png,1,a b\n1.png,b/1.png,2,c d", Request{}, `image names from "path"; captions from "sentence"`},
		{"caption_2,file,Caption 1,part\na,1.png,b,train\nc,2.png,d,test", Request{}, `image names from "file"; captions from "Caption 1", "caption_2"; splits from "part"`},
		{"image,caption,class\n1.png,a b,train\n2.png,c d,bus", Request{}, `image names from "image"; captions from "caption"`},
		{"image,caption,prediction\n1.png,a b,", Request{Purpose: Predictions}, `image names from "image"; captions from "prediction"; not the text in "caption"`},
		{"image,gt_caption,caption\n1.png,a b,c d", Request{Purpose: Predictions}, `image names from "image"; captions from "caption"; not the text in "gt_caption"`},
		{`[{"image": "1.png", "caption": "a b", "references": ["c d"]}]`, Request{Purpose: References}, `image names from "image"; captions from "references"; not the text in "caption"`},
		{"a,b,en,de\n1.png,2.png,a b,c d", Request{Image: "B", Caption: "en, de"}, `image names from "b"; captions from "en", "de"`},
	} {
		_, fields, err := choose(t, c.content, c.request)
		require.NoError(t, err, c.content)
		require.Equal(t, c.want, fields.String())
	}
}

func TestTwoReadingsAreNamedAndNotGuessed(t *testing.T) {
	for content, want := range map[string]string{
		"image,split\na.jpg,train\n":                        `none of its fields ("image", "split") looks like the caption; name it with data.caption_field`,
		"image,caption_en,caption_de\na.jpg,A dog,Ein Hund": `the caption could be any of the fields "caption_en", "caption_de"; choose with data.caption_field`,
		"a.jpg\tA dog\tA pup\nb.jpg\tA cat\tA kitten\n":     `the caption could be any of the fields "2", "3"`,
		"before,after,caption\na.jpg,b.jpg,A dog":           `the image could be any of the fields "before", "after"; choose with data.image_field`,
		"id,name,caption\n1,2,A dog\n2,1,A cat":             `the image could be any of the fields "id", "name"`,
		"image,caption,reference\na.jpg,A dog,A pup":        `the caption could be any of the fields "caption", "reference"`,
	} {
		_, _, err := choose(t, content, Request{Exists: isNumber})
		require.ErrorContains(t, err, want)
	}
	_, _, err := choose(t, "image,caption\na.jpg,A dog", Request{Caption: "text"})
	require.ErrorContains(t, err, `it has no field "text", only "image", "caption"`)
}

func TestListsAreCaptionsOrWords(t *testing.T) {
	for content, want := range map[string][]string{
		"image\tcaption\na.jpg\t['a dog', \"it's big\", 'caf\\xe9 noir']":    {"a dog", "it's big", "café noir"},
		"image\tcaption\na.jpg\t['a dog' 'a pup']":                           {"a dog", "a pup"},
		"image\tcaptions\na.jpg\t[['a', 'red', 'dog'], ['a', 'big', 'pup']]": {"a red dog", "a big pup"},
		"image\tcaption\na.jpg\t[blurry] a dog's tail [sic]":                 {"[blurry] a dog's tail [sic]"},
		`{"image": "a.jpg", "caption": ["一只", "狗", "在", "跑"]}`:               {"一只 狗 在 跑"},
		`{"image": "a.jpg", "caption": ["一只狗在草地上跑", "两只狗在玩球", "小狗在奔跑"]}`:     {"一只狗在草地上跑", "两只狗在玩球", "小狗在奔跑"},
		`{"image": "a.jpg", "captions": ["dog", "pup", "pet"]}`:              {"dog", "pup", "pet"},
	} {
		rows, _, err := read(t, content, Request{})
		require.NoError(t, err)
		require.Equal(t, want, rows[0].Captions)
	}
}

func TestASurplusColumnIsNeverSharedOutByGuess(t *testing.T) {
	_, faults, err := read(t, "image,caption,prediction\na.jpg,a dog,a pup\nb.jpg,a cat, asleep,a cow", Request{Purpose: Predictions})
	require.NoError(t, err)
	require.Equal(t, []string{"3: the row has 4 columns where others have 3; put its captions in quotes"}, faults)
}

func TestListsOfNames(t *testing.T) {
	for _, content := range []string{"a.jpg\nb, c.jpg\n", "\ufeffimage\r\n\"a.jpg\"\r\n\r\n\"b, c.jpg\";\r\na.jpg", "a.jpg\tchecked\nb, c.jpg"} {
		names, err := ReadNames(testenv.Write(t, t.TempDir(), "train.txt", content))
		require.NoError(t, err)
		require.Equal(t, []string{"a.jpg", "b, c.jpg"}, names)
	}
}

func TestDamagedFilesAreNamed(t *testing.T) {
	for name, content := range map[string]string{"a.parquet": "PAR1\x15", "a.xlsx": "PK\x03\x04", "a.tar": "junk", "a.json": `[{"image": "a`} {
		source, err := Open(testenv.Write(t, t.TempDir(), name, content))
		require.NoError(t, err)
		_, err = source.Table()
		require.ErrorContains(t, err, name)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add("image,caption\na.jpg,\"['A dog', 'b']\"\n")
	f.Add("a.jpg#0\t\"open\nb.jpg#1\tshut\"\n")
	f.Add("caption|n|file\n|||\nx| 4 y\n")
	f.Add("a.jpg#zh#0 a b\n")
	f.Add(`{"train": [{"id": 1, "path": ["a.png"], "c": [{"from": "gpt", "value": "a b", "is_rejected": true}]}], "val": {"b": ["c"]}}`)
	f.Add(`{"image": ["a"], "text": [null]}` + "\n[1]\n{")
	f.Fuzz(func(t *testing.T, content string) {
		for _, purpose := range []Purpose{Captions, Predictions} {
			rows, _, err := read(t, content, Request{Purpose: purpose, Exists: isNumber})
			if err != nil {
				require.ErrorContains(t, err, "captions.txt")
			}
			for _, row := range rows {
				require.NotEmpty(t, row.Image)
			}
		}
	})
}
