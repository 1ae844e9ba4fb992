package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"github.com/caplab/caplab/internal/base/secret"
	"github.com/caplab/caplab/internal/base/texttable"
	"github.com/caplab/caplab/internal/model"
)

// KeyEnv names the variable that holds the server's key.
const KeyEnv = "CAPLAB_SERVER_KEY"

const (
	retries      = 4
	longestWait  = 5 * time.Minute // that a Retry-After may ask for
	mostRequests = 256
	largestReply = 16 << 20
)

// A client is made of the library's services, since its whole client would send the server whatever $OPENAI_API_KEY holds.
type client struct {
	model.Server
	name, key string
	chat      openai.ChatCompletionService
	models    openai.ModelService
	// plain is set once the server has refused the parameters that not all take.
	plain atomic.Bool
}

func connect(server model.Server, name string) (_ model.Remote, err error) {
	if server.URL, err = apiAddress(server.URL); err != nil {
		return nil, err
	} else if server.Requests < 0 || server.Requests > mostRequests || server.Timeout < 0 {
		return nil, fmt.Errorf("a server takes from 1 to %d requests at once, and a timeout above zero", mostRequests)
	}
	server.Requests, server.Timeout = cmp.Or(server.Requests, 4), cmp.Or(server.Timeout, 2*time.Minute)
	c := &client{Server: server, name: name, key: strings.TrimSpace(os.Getenv(KeyEnv))}
	options := []option.RequestOption{
		option.WithBaseURL(server.URL), option.WithMaxRetries(retries), option.WithMaxRetryDelay(longestWait), option.WithMiddleware(c.readWhole),
		option.WithHTTPClient(&http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}),
	}
	if c.key != "" {
		options = append(options, option.WithAPIKey(c.key))
	}
	c.chat, c.models = openai.NewChatCompletionService(options...), openai.NewModelService(options...)
	return c, nil
}

// apiAddress takes a server's address, its API's, or that of its chat.
func apiAddress(given string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(given))
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return "", fmt.Errorf("the server's address, %q, should be like http://localhost:8080", secret.MaskAddresses(given))
	case u.User != nil || u.RawQuery != "":
		return "", fmt.Errorf("the server's address may have no password and no query; put a key in $%s", KeyEnv)
	}
	u.Path = cmp.Or(strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions"), "/v1") + "/"
	return u.String(), nil
}

func (c *client) Requests() int { return c.Server.Requests }

// readWhole turns a stall, a cut reply and malformed JSON into faults of the connection, which the library tries again.
func (c *client) readWhole(request *http.Request, send option.MiddlewareNext) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), c.Timeout)
	defer cancel()
	response, err := send(request.WithContext(ctx))
	var body []byte
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(response.Body, largestReply))
		_ = response.Body.Close()
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, fmt.Errorf("it gave no whole answer within %s", c.Timeout)
	case err != nil:
		return nil, err
	case response.StatusCode >= http.StatusMultipleChoices:
		body = asError(response, body)
	case !json.Valid(body):
		return nil, fmt.Errorf("its answer is not JSON: %q", c.quote(string(body)))
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	response.Header.Set("Content-Type", "application/json")
	return response, nil
}

// asError gives the many forms of servers' errors the one that the library reads.
func asError(response *http.Response, body []byte) []byte {
	said := func(path string) string { return gjson.GetBytes(body, path).Str }
	message := cmp.Or(said("error.message"), said("error"), said("message"), said("detail"), string(body))
	if response.StatusCode < http.StatusBadRequest {
		response.StatusCode = http.StatusMisdirectedRequest
		message = "it redirects to " + secret.MaskAddresses(response.Header.Get("Location")) + ", and photos go only to the address that you give"
	}
	quoted, _ := json.Marshal(message) // a string always can be
	return fmt.Appendf(nil, `{"error": {"message": %s}}`, quoted)
}

// quote returns the start of a server's own words, without the key, which some repeat.
func (c *client) quote(text string) string {
	if c.key != "" {
		text = strings.ReplaceAll(text, c.key, "***")
	}
	return fmt.Sprintf("%.300s", texttable.Plain(strings.Join(strings.Fields(text), " ")))
}

// explain words a request's failure.
func (c *client) explain(ctx context.Context, err error) error {
	refusal, refused := errors.AsType[*openai.Error](err)
	if ctx.Err() != nil {
		return ctx.Err()
	} else if !refused {
		return fmt.Errorf("cannot ask the server at %s: %w", c.URL, err)
	}
	said := fmt.Sprintf("the server at %s answered %d: %s", c.URL, refusal.StatusCode, c.quote(refusal.Message))
	if refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden {
		said += "; its key goes in $" + KeyEnv
	} else if wait := refusal.Response.Header.Get("Retry-After"); wait != "" {
		said += "; it says to retry after " + c.quote(wait)
	}
	return errors.New(said)
}

// isBadRequest reports whether the server objects to what a request holds.
func isBadRequest(err error) bool {
	refusal, refused := errors.AsType[*openai.Error](err)
	return refused && (refusal.StatusCode == http.StatusBadRequest || refusal.StatusCode == http.StatusUnprocessableEntity)
}
