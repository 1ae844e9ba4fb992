// Package loopback serves a page to this machine alone.
package loopback

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Serve listens on a port, or on any that is free if that is 0, until ctx ends. It calls ready with its address.
func Serve(ctx context.Context, port uint16, handler http.Handler, ready func(address string) error) error {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return fmt.Errorf("cannot serve on port %d, so try another with --port: %w", port, err)
	}
	defer listener.Close()
	if err := ready("http://" + listener.Addr().String()); err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // a request that is cut off was never answered, so nothing is lost
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Guard answers only to this machine's own names. Any other is a site that has
// pointed its name here, to reach the server through a visitor's browser.
func Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name := (&url.URL{Host: r.Host}).Hostname(); !slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, strings.ToLower(name)) {
			http.Error(w, "this server answers only to localhost and 127.0.0.1", http.StatusForbidden)
			return
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// Page answers with HTML that holds its own policy.
func Page(w http.ResponseWriter, write func(io.Writer) error) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "frame-ancestors 'none'")
	_ = write(w) // which fails only if the browser has gone
}

// JSON answers with a value.
func JSON[T any](w http.ResponseWriter, value T) {
	body, err := json.Marshal(value)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body) // which fails only if the browser has gone
}

// JPEG answers with a picture that the browser may keep.
func JPEG(w http.ResponseWriter, content []byte) {
	w.Header().Set("Content-Type", "image/jpeg")
	w.Header().Set("Cache-Control", "private, max-age=3600")
	_, _ = w.Write(content) // which fails only if the browser has gone
}
