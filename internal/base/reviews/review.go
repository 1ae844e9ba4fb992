// Package reviews reads and appends to reviews.jsonl, the log of a person's decisions about the photos of a folder.
//
// A photo is known by the SHA-256 of its bytes, so it can be renamed, and its last line wins.
package reviews

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// File is the log's name, at the top of a data folder.
const File = "reviews.jsonl"

// The statuses. Withdrawn undoes the lines before it.
const (
	Approved  = "approved"
	Excluded  = "excluded"
	Withdrawn = "draft"
)

// A Review is one line.
type Review struct {
	SHA256 string `json:"sha256"`
	// Image is the photo's path from the log's folder, as it was then.
	Image   string `json:"image"`
	Caption string `json:"caption"`
	Status  string `json:"status"`
	// Prompt is what the data asks about the photo, if anything.
	Prompt string `json:"prompt,omitempty"`
	// Draft is what Model had written.
	Draft   string `json:"draft,omitempty"`
	Model   string `json:"model,omitempty"`
	HeldOut *bool  `json:"held_out,omitempty"`
	// Time is for people to read, so another program may write it in any form.
	Time json.RawMessage `json:"time,omitempty"`
	// Look finds the photo's twins, and the photo itself once a program has changed its metadata.
	Look string `json:"look,omitempty"`
}

var digest = regexp.MustCompile(`^[0-9a-f]{64}$`)

// UnmarshalJSON refuses a line that decides nothing.
func (r *Review) UnmarshalJSON(data []byte) error {
	type plain Review
	if err := json.Unmarshal(data, (*plain)(r)); err != nil {
		return err
	}
	r.SHA256, r.Status = strings.ToLower(strings.TrimSpace(r.SHA256)), strings.ToLower(strings.TrimSpace(r.Status))
	switch {
	case !digest.MatchString(r.SHA256):
		return errors.New("its sha256 should be 64 hexadecimal digits")
	case r.Status != Approved && r.Status != Excluded && r.Status != Withdrawn:
		return fmt.Errorf("its status is %q, and should be approved, excluded or draft", r.Status)
	case r.Status == Approved && strings.TrimSpace(r.Caption) == "":
		return errors.New("it is approved, and has no caption")
	}
	return nil
}

// OneIn is how many photos there are for each that is held out.
const OneIn = 5

// drawn reports whether a photo is held out by its hash alone.
func drawn(hash string) bool {
	number, _ := strconv.ParseUint(hash[:8], 16, 32)
	return number%OneIn == 0
}
