// Package secret keeps passwords and tokens out of what is stored, exported or shown.
package secret

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
)

const hidden = "***"

var (
	humps = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	// A word must end as a secret's name does, so max-tokens and tokenizer are none.
	secretWord = regexp.MustCompile(`(token|secrets?|passw(or)?ds?|passphrase|credentials?|authorization|cookie|(api|access|secret|private)key|` +
		`(^|[^a-z])(key|pass|pwd?|pat|auth|bearer|creds|dsn|sig|signature|webhook|jwt|sas|hmac))([^a-z]|$)`)
	assignment = regexp.MustCompile(`([\w.-]+)["']?\s*[=:]\s*`)

	address = regexp.MustCompile(`://[^\s"<>]+`)
	// A password may hold a slash or an at sign, but what starts as a host and a port is none.
	credentials = regexp.MustCompile(`^://([^/]*:.*|[^/?#]*)@`)
	hostAndPort = regexp.MustCompile(`^://[^/@:]+:\d+/`)
	parameter   = regexp.MustCompile(`([?&;#])([\w.%\[\]-]+)=[^&#;]*`)
	jsonString  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

func namesSecret(name string) bool {
	return secretWord.MatchString(strings.ToLower(humps.ReplaceAllString(name, "$1-$2")))
}

// MaskCommand returns a command line with each secret's value hidden.
func MaskCommand(args []string) []string {
	safe := make([]string, len(args))
	for i, arg := range args {
		safe[i] = MaskAssignments(arg)
		if i > 0 && !strings.HasPrefix(arg, "--") {
			if flag := args[i-1]; strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") && namesSecret(flag) {
				safe[i] = hidden
			}
		}
	}
	return safe
}

// MaskAssignments hides the credentials in a URL, and all that follows a secret's
// name and an equals sign or a colon, since a value may hold any character.
func MaskAssignments(text string) string {
	text = MaskAddresses(text)
	for _, at := range assignment.FindAllStringSubmatchIndex(text, -1) {
		if namesSecret(text[at[2]:at[3]]) {
			return text[:at[1]] + hidden
		}
	}
	return text
}

// MaskAddresses hides, in each URL that text has, the user and password, and the value of
// any parameter that names a secret. The rest of the text stays as it is.
func MaskAddresses(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return address.ReplaceAllStringFunc(text, func(url string) string {
		if !hostAndPort.MatchString(url) {
			url = credentials.ReplaceAllString(url, "://"+hidden+"@")
		}
		return parameter.ReplaceAllStringFunc(url, func(pair string) string {
			if name, _, _ := strings.Cut(pair, "="); namesSecret(name) {
				return name + "=" + hidden
			}
			return pair
		})
	})
}

// MaskJSON is [MaskAddresses] for each string in a JSON document.
func MaskJSON(document []byte) []byte {
	if !bytes.Contains(document, []byte("://")) {
		return document
	}
	return jsonString.ReplaceAllFunc(document, func(quoted []byte) []byte {
		var text string
		if !bytes.Contains(quoted, []byte("://")) || json.Unmarshal(quoted, &text) != nil || MaskAddresses(text) == text {
			return quoted
		}
		masked, _ := json.Marshal(MaskAddresses(text)) // any string can be encoded
		return masked
	})
}
