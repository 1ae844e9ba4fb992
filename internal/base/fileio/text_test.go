package fileio

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
)

func TestOtherEncodingsAreNamed(t *testing.T) {
	_, err := ReadText(testenv.Write(t, t.TempDir(), "captions.txt", "image,caption\na.jpg,Un caf\xe9\n"))
	require.ErrorContains(t, err, "captions.txt:2: not UTF-8 text (Windows-1252")
	_, err = ReadText(testenv.Write(t, t.TempDir(), "captions.txt", "a\x00.\x00j\x00"))
	require.ErrorContains(t, err, "UTF-16")
}

func TestJSONErrorsNameTheLine(t *testing.T) {
	var into struct{ Count int }
	require.ErrorContains(t, ParseJSON("f.json", 1, "{\n\"Count\": 1,\n}", &into), "f.json:3: not valid JSON")
	require.ErrorContains(t, ParseJSON("f.json", 5, "{\n\"Count\": \"1\"}", &into), "f.json:6: did not expect a JSON string as Count")
}
