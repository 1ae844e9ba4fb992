package ptb

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/caplab/caplab/internal/testenv"
)

func check(t *testing.T, text, want string) {
	t.Helper()
	if got := strings.Join(Tokenize(text), " "); got != want {
		t.Errorf("%q\n got %q\nwant %q", text, got, want)
	}
}

func TestGolden(t *testing.T) {
	data, err := os.ReadFile(testenv.Shared(t, "golden/ptb-tokens.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	lines := 0
	for line := range strings.Lines(string(data)) {
		var c struct{ Text, Tokens string }
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		check(t, c.Text, c.Tokens)
		lines++
	}
	if lines != 467 {
		t.Errorf("read %d lines, want 467", lines)
	}
}
