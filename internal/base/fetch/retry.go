package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

// The hub's own client also tries five more times, after 1, 2, 4, 8 and 8 seconds.
const (
	maxRetries = 5
	// longestWait is the hub's window for its rate limits. A server that asks for more is not waited for.
	longestWait = 5 * time.Minute
)

var firstWait = time.Second

// A transientError may pass if the request is made again.
type transientError struct {
	cause   error
	wait    time.Duration // that the server asked for
	reached int64         // how much of the file is on disk
}

func (e *transientError) Error() string { return e.cause.Error() }
func (e *transientError) Unwrap() error { return e.cause }

// retry repeats an attempt that ends in a [transientError], and says so on status,
// which may be nil. One that got further than any before starts the count again.
func retry(ctx context.Context, status io.Writer, attempt func() error) error {
	var furthest int64
	for retries := 0; ; retries++ {
		err := attempt()
		failure, ok := errors.AsType[*transientError](err)
		if _, unreachable := errors.AsType[*net.OpError](err); !ok && unreachable && retries > 0 {
			failure, ok = &transientError{}, true // it did answer, so this is not a machine with no network
		}
		if !ok {
			return err
		}
		if failure.reached > furthest {
			furthest, retries = failure.reached, 0
		}
		if failure.wait > longestWait {
			return fmt.Errorf("%w, and asks for a wait of %s", err, failure.wait.Round(time.Second))
		} else if retries == maxRetries {
			return fmt.Errorf("%w, on each of %d tries", err, 1+maxRetries)
		}
		wait := max(failure.wait, firstWait<<min(retries, 3))
		if status != nil {
			fmt.Fprintf(status, "%v; trying again in %s\n", err, wait.Round(time.Second))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
	}
}

// refusal is the error for an answer that is not the one wanted.
func refusal(who string, response *http.Response) error {
	code := response.StatusCode
	err := fmt.Errorf("%s answered %d %s", who, code, http.StatusText(code))
	if code == http.StatusRequestTimeout || code == http.StatusTooManyRequests || code >= http.StatusInternalServerError {
		return &transientError{cause: err, wait: askedWait(response.Header)}
	}
	return err
}

// spentLimit matches the hub's RateLimit header when no requests are left, and takes the seconds until more are.
var spentLimit = regexp.MustCompile(`\br=0\s*;\s*t=(\d+)`)

func askedWait(header http.Header) time.Duration {
	asked := header.Get("Retry-After")
	if limit := spentLimit.FindStringSubmatch(header.Get("RateLimit")); limit != nil {
		asked = limit[1]
	}
	if seconds, err := strconv.ParseUint(asked, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(asked); err == nil {
		return time.Until(date)
	}
	return 0
}
