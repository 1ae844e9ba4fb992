// Package servertest is a server with OpenAI's chat protocol, whose model says what a test tells it to.
package servertest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// A Request is one that the server got.
type Request struct {
	Body   gjson.Result
	Header http.Header
	At     time.Time
}

// Prompt is what it asks.
func (r Request) Prompt() string { return r.Body.Get(`messages.0.content.#(type=="text").text`).Str }

// Image is the content of its image's file.
func (r Request) Image() []byte {
	_, encoded, _ := strings.Cut(r.Body.Get(`messages.0.content.#(type=="image_url").image_url.url`).Str, ",")
	content, _ := base64.StdEncoding.DecodeString(encoded)
	return content
}

// Caption is the usual answer, which differs for each image.
func (r Request) Caption() string {
	return fmt.Sprintf("A thing marked %x.", crc32.ChecksumIEEE(r.Image()))
}

// A Server listens on the loopback until its test ends.
type Server struct {
	URL string

	mu         sync.Mutex
	script     []http.HandlerFunc
	say        func(Request) string
	listing    func() string
	requests   []Request
	open, most int
}

// Start returns one that gives the usual answers, and lists no models.
func Start(t testing.TB) *Server {
	s, routes := &Server{say: Request.Caption}, http.NewServeMux()
	routes.HandleFunc("POST /v1/chat/completions", s.chat)
	routes.HandleFunc("GET /v1/models", func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.listing == nil {
			http.NotFound(w, r)
		} else {
			fmt.Fprintf(w, `{"data": [%s]}`, s.listing())
		}
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *Server) chat(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := Request{Body: gjson.ParseBytes(body), Header: r.Header, At: time.Now()}
	s.mu.Lock()
	s.requests, s.open, s.most = append(s.requests, request), s.open+1, max(s.most, s.open+1)
	handler := Reply(s.say(request), "stop")
	if len(s.script) > 0 {
		if s.script[0] != nil {
			handler = s.script[0]
		}
		s.script = s.script[1:]
	}
	s.mu.Unlock()
	time.Sleep(5 * time.Millisecond) // so that requests overlap
	s.mu.Lock()
	s.open--
	s.mu.Unlock()
	handler(w, r)
}

// Next has the coming requests answered by these in turn. Nil is the usual answer.
func (s *Server) Next(handlers ...http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = handlers
}

// Hold replaces the model, and how it is listed, which may be nil.
func (s *Server) Hold(say func(Request) string, listing func() string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.say, s.listing = say, listing
}

// Take returns the requests since it was last called, and the most that were open at once.
func (s *Server) Take() (requests []Request, most int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, most, s.requests, s.most = slices.Clip(s.requests), s.most, nil, 0
	return requests, most
}

// Reply answers with a text, and the reason that it ended.
func Reply(text, reason string) http.HandlerFunc {
	quoted, _ := json.Marshal(text)
	return Status(http.StatusOK, fmt.Sprintf(`{"choices": [{"finish_reason": %q, "message": {"content": %s}, "logprobs": {"content": [{"logprob": -1}, {"logprob": -0.5}]}}]}`, reason, quoted))
}

// Status answers with a body, and with headers given as names and values.
func Status(code int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

// Stall never answers.
func Stall(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// Cut sends the start of an answer.
var Cut = Status(http.StatusOK, `{"choices": [{"message": {"content": "A thi`, "Content-Length", "500")
