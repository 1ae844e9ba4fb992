package imagefile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/caplab/caplab/internal/base/cache"
)

// verdicts names what is remembered of images: a look, or a fault after faultMark.
// Its number rises when a verdict could change.
const (
	verdicts  = "looks-2"
	faultMark = "!"
)

// ErrLeftOut is matched by an error that comes beside the results for all the other images.
var ErrLeftOut = errors.New("some images were left out")

// A contentError lies in an image itself, and so lasts as long as that is unchanged.
type contentError struct{ error }

func (e contentError) Unwrap() error { return e.error }

// isFault reports whether decoding failed because of the image itself, and not for
// a reason that may pass, such as too many open files or a lost network disk.
func isFault(err error) bool { return is[contentError](err) }

// Faults decodes files in parallel, and returns the reason for each that is no
// usable image, is not there or may not be read. Any other failure to read is an
// error. What a file's content shows is remembered, and decoded is called only
// for files that were read.
func Faults(ctx context.Context, paths []string, decoded func()) (map[string]string, error) {
	_, faults, err := Inspect(ctx, paths, decoded)
	return faults, err
}

// Inspect is [Faults] that also returns the [Look] of each usable image.
func Inspect(ctx context.Context, paths []string, decoded func()) (looks, faults map[string]string, err error) {
	looks, faults = map[string]string{}, map[string]string{}
	judge := func(path string) (string, error) {
		defer decoded()
		img, err := decode(path)
		if isFault(err) {
			return faultMark + err.Error(), nil
		} else if err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
		return Look(img)
	}
	found, err := cache.Remember(ctx, verdicts, paths, judge)
	if outOfReach(err) != "" {
		// This is rare, so the files are not all asked about beforehand.
		paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
			if reason := outOfReach(unix.Access(path, unix.R_OK)); reason != "" {
				faults[path] = reason
			}
			return faults[path] != ""
		})
		found, err = cache.Remember(ctx, verdicts, paths, judge)
	}
	for i, verdict := range found {
		if reason, faulty := strings.CutPrefix(verdict, faultMark); faulty {
			faults[paths[i]] = reason
		} else {
			looks[paths[i]] = verdict
		}
	}
	return looks, faults, err
}

// outOfReach words an error that concerns one path alone, and is "" for any other.
func outOfReach(err error) string {
	switch {
	case errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR):
		return "no such file, or a link that leads nowhere"
	case errors.Is(err, unix.ELOOP):
		return "a link that leads round in a loop"
	case errors.Is(err, unix.EACCES):
		return "permission denied"
	}
	return ""
}

// Usable returns the paths that have no fault, and an error that names each of the others.
func Usable(paths []string, faults map[string]string) (usable []string, unusable error) {
	var named []error
	for _, path := range paths {
		if faults[path] == "" {
			usable = append(usable, path)
		} else {
			named = append(named, fmt.Errorf("%s: %s", path, faults[path]))
		}
	}
	return usable, errors.Join(named...)
}
