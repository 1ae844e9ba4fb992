package testenv

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// An outcome records how a test would have ended.
type outcome struct {
	testing.TB
	ends []string
}

func (o *outcome) Skip(...any)           { o.ends = append(o.ends, "skipped") }
func (o *outcome) Fatalf(string, ...any) { o.ends = append(o.ends, "failed") }

func TestAMissingReferenceFileFailsOnlyWhereAllTestsMustRun(t *testing.T) {
	for setting, want := range map[string]string{"": "skipped", "1": "failed"} {
		t.Setenv("CAPLAB_TEST_ALL", setting)
		o := &outcome{TB: t}
		Shared(o, "golden/none.json")
		require.Equal(t, want, o.ends[0])
	}
}
