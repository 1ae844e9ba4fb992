package testenv

import "strings"

// CancelAt is a status that ends a context when it is told something.
type CancelAt struct {
	Text   string
	Cancel func()
}

func (c CancelAt) Write(line []byte) (int, error) {
	if strings.Contains(string(line), c.Text) {
		c.Cancel()
	}
	return len(line), nil
}
