package progress

import (
	"io"

	"github.com/caplab/caplab/internal/base/secret"
	"github.com/caplab/caplab/internal/base/texttable"
)

// Plain returns a writer that passes text on to w without the characters that
// command a terminal, as file names and captions may hold, and without
// the secrets in addresses. Bars are still drawn on it.
func Plain(w io.Writer) io.Writer { return plain{w} }

type plain struct{ out io.Writer }

func (p plain) Write(text []byte) (int, error) {
	if _, err := io.WriteString(p.out, texttable.PlainLines(secret.MaskAddresses(string(text)))); err != nil {
		return 0, err
	}
	return len(text), nil
}
