package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"syscall"
	"time"
)

const defaultTimeout = time.Minute

// send asks for the source from an offset on. It follows redirects until one
// satisfies stop, which may be nil. The request, or a read of its body, fails
// once the server has been silent for the source's timeout.
func (s source) send(ctx context.Context, method string, offset int64, stop func(*http.Response) bool) (*http.Response, error) {
	watch := startWatchdog(ctx, cmp.Or(s.timeout, defaultTimeout))
	defer watch.timer.Stop()
	request, err := http.NewRequestWithContext(watch.ctx, method, s.url, http.NoBody)
	if err != nil {
		watch.cancel(nil)
		return nil, err
	}
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	client := http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
		// net/http would still send the token to a subdomain, to another port, or without TLS.
		if next.URL.Scheme != request.URL.Scheme || next.URL.Host != request.URL.Host {
			next.Header.Del("Authorization")
		}
		if len(via) >= 10 || stop != nil && stop(next.Response) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		defer watch.cancel(nil)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) {
			err = &transientError{cause: err}
		}
		return nil, cmp.Or(context.Cause(watch.ctx), err)
	}
	watch.body, response.Body = response.Body, watch
	return response, nil
}

// A watchdog ends a request whose server falls silent. It stands in for the response's body.
type watchdog struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	timeout time.Duration
	body    io.ReadCloser
}

func startWatchdog(ctx context.Context, timeout time.Duration) *watchdog {
	w := &watchdog{timeout: timeout}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.timer = time.AfterFunc(timeout, func() { w.cancel(silence(timeout)) })
	return w
}

func silence(timeout time.Duration) error {
	return &transientError{cause: fmt.Errorf("the server sent nothing for %s", timeout)}
}

func (w *watchdog) Read(data []byte) (int, error) {
	w.timer.Reset(w.timeout)
	defer w.timer.Stop()
	n, err := w.body.Read(data)
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	return n, cmp.Or[error](context.Cause(w.ctx), &transientError{cause: fmt.Errorf("the download was cut short: %w", err)})
}

func (w *watchdog) Close() error {
	defer w.cancel(nil)
	return w.body.Close()
}
