package track

import (
	"regexp"
	"strings"
)

const hidden = "***"

var (
	humps = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	// A word must end as a secret's name does, so max-tokens and tokenizer are none.
	secretWord = regexp.MustCompile(`(token|secrets?|passw(or)?ds?|passphrase|credentials?|authorization|cookie|(api|access|secret|private)key|` +
		`(^|[^a-z])(key|pass|pwd?|pat|auth|bearer|creds|dsn|sig|signature|webhook))([^a-z]|$)`)
	assignment     = regexp.MustCompile(`([\w.-]+)["']?\s*[=:]\s*`)
	urlCredentials = regexp.MustCompile(`://([^/\s]*:\S*|[^/\s]*)@`)
)

func namesSecret(name string) bool {
	return secretWord.MatchString(strings.ToLower(humps.ReplaceAllString(name, "$1-$2")))
}

// withoutSecrets returns a command line with each secret's value hidden.
func withoutSecrets(args []string) []string {
	safe := make([]string, len(args))
	for i, arg := range args {
		safe[i] = hideSecrets(arg)
		if i > 0 && !strings.HasPrefix(arg, "--") {
			if flag := args[i-1]; strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") && namesSecret(flag) {
				safe[i] = hidden
			}
		}
	}
	return safe
}

// hideSecrets hides the credentials in a URL, and all that follows a secret's
// name and an equals sign or a colon, since a value may hold any character.
func hideSecrets(text string) string {
	text = urlCredentials.ReplaceAllString(text, "://"+hidden+"@")
	for _, at := range assignment.FindAllStringSubmatchIndex(text, -1) {
		if namesSecret(text[at[2]:at[3]]) {
			return text[:at[1]] + hidden
		}
	}
	return text
}
