package textfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/caplab/caplab/internal/testenv"
)

func pairs(captions []Caption) (all [][2]string) {
	for _, c := range captions {
		all = append(all, [2]string{c.Image, c.Text})
	}
	return all
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const clean = "image,caption\na.jpg,\"A dog , running .\"\nb c.jpg,Un café\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"clean":                clean,
		"no quotes":            strings.ReplaceAll(clean, `"`, ""),
		"no header":            "a.jpg,A dog , running .\nb c.jpg,Un café",
		"byte-order mark":      "\ufeff" + clean,
		"UTF-16":               utf16,
		"CRLF":                 strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                   strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons":           "image;caption\na.jpg;A dog , running .\nb c.jpg;Un café\n",
		"semicolons, headless": "a.jpg;A dog , running .\nb c.jpg;Un café\n",
		"tabs":                 "image\tcaption\na.jpg\tA dog , running .\nb c.jpg\tUn café\n",
		"token file":           "a.jpg#0\tA dog , running .\nb c.jpg#4\tUn café\n",
		"capitals":             "File Name , CAPTION\n\"a.jpg\", \"A dog , running .\"\n b c.jpg , Un café \n",
		"a column's own name":  "Photo,Légende\na.jpg,A dog , running .\nb c.jpg,Un café\n",
		"blank rows":           "\nimage,caption\n\n,\na.jpg,A dog , running .\n  \nb c.jpg,Un café\n,\n",
		"swapped":              "caption,image\nA dog , running .,a.jpg\nUn café,b c.jpg\n",
		"swapped, headless":    "\"A dog , running .\",a.jpg\nUn café,b c.jpg\n",
		"title and sep line":   "sep=;\nMy photos\nimage;caption\na.jpg;A dog , running .\nb c.jpg;Un café\n",
		"index column":         ",image,caption,id\n0,a.jpg,\"A dog , running .\",7\n1,b c.jpg,Un café,8\n",
		"empty columns":        "image,caption,,\na.jpg,\"A dog , running .\",,\nb c.jpg,Un café,,\n",
		"Flickr30k":            "image_name| comment_number| comment\na.jpg| 0| A dog , running .\nb c.jpg| 1| Un café\n",
		"Flickr30k, commas":    "image_name,comment_number,comment\na.jpg, 0, A dog , running .\nb c.jpg, 1, Un café\n",
		"Flickr30k, headless":  "a.jpg| 0| A dog , running .\nb c.jpg| 1| Un café\n",
	} {
		captions, skipped, err := Captions(testenv.Write(t, t.TempDir(), "captions.txt", content))
		require.NoError(t, err, name)
		require.Empty(t, skipped, name)
		require.Equal(t, [][2]string{{"a.jpg", "A dog , running ."}, {"b c.jpg", "Un café"}}, pairs(captions), name)
	}
}

func TestQuotesInsideCaptions(t *testing.T) {
	captions, skipped, err := parseCaptions("a.jpg,A 12\" record\nb.jpg,\"Stop\" , says a sign\nc.jpg,\"An open quote\nd.jpg,and a closed one\"\n" +
		"e.jpg,\"Two\nlines, and \"\"quotes\"\"\"\nf.jpg,last\n")
	require.NoError(t, err)
	require.Empty(t, skipped)
	require.Equal(t, [][2]string{
		{"a.jpg", `A 12" record`}, {"b.jpg", `"Stop" , says a sign`}, {"c.jpg", `"An open quote`}, {"d.jpg", `and a closed one"`},
		{"e.jpg", "Two\nlines, and \"quotes\""}, {"f.jpg", "last"},
	}, pairs(captions))
	require.Equal(t, 7, captions[5].Line)
}

func TestARowWithoutItsSecondPipeIsANamedSkip(t *testing.T) {
	captions, skipped, err := parseCaptions("image_name| comment_number| comment\nx.jpg| 3| A cat .\nx.jpg| 4   A dog runs .\n")
	require.NoError(t, err)
	require.Len(t, captions, 1)
	require.Equal(t, []Skip{{3, "has 2 of 3 columns"}}, skipped)
}

func TestAColumnIsNeverGuessedToBeTheCaption(t *testing.T) {
	for content, want := range map[string]string{
		"image,split\na.jpg,train\n":                     `line 1 has the columns image, split; name the one that holds the captions "caption"`,
		"file;legend;notes\na.jpg;A dog;ok\n":            "line 1 has the columns file, legend, notes",
		"a.jpg\tA dog\tchecked\nb.jpg\tA cat\tchecked\n": "more columns than an image and a caption",
		"Bild,Titel,Ort\na.jpg,Ein Hund,Bonn\n":          "more columns than an image and a caption",
	} {
		_, _, err := parseCaptions(content)
		require.ErrorContains(t, err, want)
	}
}

func TestOtherEncodingsAreNamed(t *testing.T) {
	_, err := Read(testenv.Write(t, t.TempDir(), "captions.txt", "image,caption\na.jpg,Un caf\xe9\n"))
	require.ErrorContains(t, err, "captions.txt:2: not UTF-8 text (Windows-1252")
	_, err = Read(testenv.Write(t, t.TempDir(), "captions.txt", "a\x00.\x00j\x00"))
	require.ErrorContains(t, err, "UTF-16")
}

func TestJSONErrorsNameTheLine(t *testing.T) {
	var into struct{ Count int }
	require.ErrorContains(t, DecodeJSON("f.json", 1, "{\n\"Count\": 1,\n}", &into), "f.json:3: not valid JSON")
	require.ErrorContains(t, DecodeJSON("f.json", 5, "{\n\"Count\": \"1\"}", &into), "f.json:6: did not expect a JSON string as Count")
}

func FuzzCaptions(f *testing.F) {
	f.Add("image,caption\na.jpg,\"A dog\"\n")
	f.Add("a.jpg#0\t\"open\nb.jpg#1\tshut\"\n")
	f.Add("caption|n|file\n|||\nx| 4 y\n")
	f.Fuzz(func(t *testing.T, content string) {
		captions, skipped, _ := parseCaptions(newlines.Replace(content))
		lines := 1 + strings.Count(newlines.Replace(content), "\n")
		require.LessOrEqual(t, len(captions)+len(skipped), lines)
		for _, caption := range captions {
			require.LessOrEqual(t, caption.Line, lines)
		}
	})
}
