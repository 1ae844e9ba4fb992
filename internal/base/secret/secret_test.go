package secret

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAddressesLoseTheirSecretsAndNothingElse(t *testing.T) {
	const harmless = "see https://example.invalid:8080/a@2x.png?page=2&author=me, or write to me@example.invalid; token=1"
	for text, want := range map[string]string{
		harmless: harmless,
		"get https://me:FAKE@example.invalid/d.zip?token=FAKE first": "get https://***@example.invalid/d.zip?token=*** first",
		"s3://FAKE@b/k?a=1&X-Amz-Signature=FAKE&b=2":                 "s3://***@b/k?a=1&X-Amz-Signature=***&b=2",
		"https://h/#access_token=FAKE https://me:FA/K@E@h/x":         "https://h/#access_token=*** https://***@h/x",
		"https://h/?a=1;apiKey=FAKE":                                 "https://h/?a=1;apiKey=***",
	} {
		require.Equal(t, want, MaskAddresses(text))
		require.Equal(t, want, MaskAddresses(want))
		document, err := json.Marshal(map[string]string{"source": text})
		require.NoError(t, err)
		var masked map[string]string
		require.NoError(t, json.Unmarshal(MaskJSON(document), &masked))
		require.Equal(t, want, masked["source"])
	}
}

func FuzzMaskedJSONStaysValid(f *testing.F) {
	f.Add(`{"a": ["https://me:x@h/?token=\"1\u0026b=2", 1]}`)
	f.Fuzz(func(t *testing.T, document string) {
		if json.Valid([]byte(document)) {
			require.True(t, json.Valid(MaskJSON([]byte(document))))
		}
	})
}
