package family_test

import (
	"bytes"
	"fmt"
	"image"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/house"
	"github.com/caplab/caplab/internal/testenv/servertest"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
)

// A remote is a mock server, and ten photos for it.
type remote struct {
	*servertest.Server
	lab    lab.Lab
	data   string
	photos []model.Request
}

func newRemote(t *testing.T) remote {
	t.Setenv(cache.Env, t.TempDir())
	e, photos := specimen{}.settings(t)
	return remote{servertest.Start(t), lab.Lab{Runs: t.TempDir(), Status: io.Discard}, e.Data.Dir, photos}
}

// options send one request at a time, so that a script meets the photos in order.
func (r remote) options(set ...string) lab.Options {
	return lab.Options{Set: set, Server: lab.Server{URL: r.URL, Requests: 1, Timeout: 300 * time.Millisecond}}
}

func (r remote) ask(t *testing.T, options lab.Options, requests ...model.Request) ([]lab.Result, error) {
	loaded, err := r.lab.Load(t.Context(), "big:7b", options)
	if err != nil {
		return nil, err
	}
	defer loaded.Close()
	return loaded.Answer(t.Context(), requests...)
}

var remoteChecks = map[string]func(*testing.T, remote){
	"it says which settings apply":                     checkRemoteSettings,
	"it is scored, and its run captions":               checkRemoteLife,
	"its captions keep to house rules":                 checkRemoteRules,
	"it outlasts a server's faults":                    checkRemoteFaults,
	"it keeps nothing that is no caption":              checkRemoteDeclines,
	"it goes on after a stop":                          checkRemoteResumes,
	"it sends only what it should, and only there":     checkRemotePrivacy,
	"a new model under an old name gets its own cache": checkRemoteKey,
}

func checkRemoteSettings(t *testing.T, r remote) {
	for _, assignment := range []string{"search.beam=2", "search.top_k=3", "search.rerank=fit", "search.ban_trigrams=true", "model.tiles=2", "model.detail=fast", "train.init=x"} {
		_, err := r.ask(t, r.options(assignment))
		require.ErrorContains(t, err, "does not apply", assignment)
	}
	for address, why := range map[string]string{"localhost:8080": "should be like", "http://me:secret@localhost": "no password", "http://localhost/?key=secret": "no query"} {
		_, err := r.ask(t, lab.Options{Server: lab.Server{URL: address}})
		require.ErrorContains(t, err, why)
		require.NotContains(t, err.Error(), "secret")
	}
	for i, path := range []string{"", "/", "/v1", "/v1/", "/v1/chat/completions"} {
		_, err := r.ask(t, lab.Options{Server: lab.Server{URL: r.URL + path}}, r.photos[i])
		require.NoError(t, err, path)
	}
	r.Take()
	r.Hold(func(q servertest.Request) string {
		return fmt.Sprint("Seed ", q.Body.Get("seed"), " at ", q.Body.Get("temperature"))
	}, nil)
	options := r.options("search.temperature=0.5", "search.seed=7")
	options.Best = 2
	found, err := r.ask(t, options, r.photos[0])
	require.NoError(t, err)
	require.Equal(t, []string{"Seed 7 at 0.5", "Seed 8 at 0.5"}, []string{found[0].Candidates[0].Caption, found[0].Candidates[1].Caption})
}

func checkRemoteLife(t *testing.T, r remote) {
	r.Hold(func(servertest.Request) string { return "grey snow" }, nil)
	options := r.options("score.metrics=bleu1", "data.test_share=0.4")
	options.Data, options.Prompt = r.data, "What is this?"
	run, evaluation, err := r.lab.Baseline(t.Context(), "big:7b", nil, "", options)
	require.NoError(t, err)
	require.InDelta(t, 1, run.Scores["test"]["bleu1"], 1e-6)
	own, err := results.Of(run, "test")
	require.NoError(t, err)
	require.Equal(t, evaluation.Items, own.Items)
	again, _, err := r.lab.Baseline(t.Context(), "big:7b", nil, "", options)
	require.NoError(t, err)
	require.Equal(t, run.ID, again.ID)
	asked, _ := r.Take()
	require.Len(t, asked, 4)

	_, err = r.lab.Load(t.Context(), run.ID, lab.Options{})
	require.ErrorContains(t, err, "takes only from you")
	_, err = r.lab.Evaluate(t.Context(), run, "val", lab.Options{})
	require.ErrorContains(t, err, "takes only from you")
	_, err = r.lab.Pack(t.Context(), run, filepath.Join(t.TempDir(), "pack"), lab.PackOptions{})
	require.ErrorContains(t, err, "holds no weights")
	_, err = r.lab.Evaluate(t.Context(), run, "val", r.options())
	require.NoError(t, err)
	asked, _ = r.Take()
	require.Len(t, asked, 1)
	require.Equal(t, []string{"big:7b", "What is this?"}, []string{asked[0].Body.Get("model").Str, asked[0].Prompt()})

	t.Log("an image that it declines is left out, and that is said")
	r.Next(servertest.Reply("", "stop"))
	options.Prompt = "And this?"
	_, evaluation, err = r.lab.Baseline(t.Context(), "big:7b", nil, "", options)
	require.NoError(t, err)
	require.Len(t, evaluation.Items, 3)
	require.Contains(t, evaluation.Warnings, "the model gave no caption for 1 of the 4 images, which are left out of its scores")
}

func checkRemoteRules(t *testing.T, r remote) {
	r.Next(servertest.Reply("Grey snow falls on Mr. Frost, who is cold and wet. It is late.", "stop"), servertest.Reply("Snow. A hill.", "stop"), servertest.Reply("On a hill.", "stop"))
	found, err := r.ask(t, r.options("search.prefix=Ohwx,", "search.ban_words=a hill", "search.sentences=1", "search.max_chars=45"), r.photos[:3]...)
	require.ErrorContains(t, err, `2.png: the reply breaks a house rule: it has "a hill"`)
	require.Equal(t, "Ohwx, Snow.", found[1].Caption)
	require.Empty(t, house.New("Ohwx,", nil, 1, 45).Broken(found[0].Caption))
	require.Contains(t, found[0].Caption, "Frost")
	asked, _ := r.Take()
	require.Contains(t, asked[0].Prompt(), `Never write "a hill".`)
}

func checkRemoteFaults(t *testing.T, r remote) {
	r.Next(
		servertest.Status(429, "slow down", "Retry-After", "1"), nil, servertest.Status(500, "<html>"), nil, servertest.Stall, nil, servertest.Cut, nil,
		servertest.Status(200, `{"choices": [`), nil, servertest.Status(400, `{"error": {"message": "logprobs is unknown"}}`),
	)
	found, err := r.ask(t, r.options(), r.photos[:7]...)
	require.NoError(t, err)
	asked, _ := r.Take()
	require.Len(t, asked, 13)
	require.GreaterOrEqual(t, asked[1].At.Sub(asked[0].At), time.Second)
	for i, result := range found {
		require.Equal(t, asked[2*i].Caption(), result.Caption)
		require.Equal(t, []float64{-1.5, -0.75}, []float64{result.LogProb, result.Confidence})
	}
	require.False(t, asked[12].Body.Get("logprobs").Exists())

	for want, handler := range map[string]http.HandlerFunc{
		`404: model "big:7b" not found`: servertest.Status(404, `{"error": "model \"big:7b\" not found"}`),
		"retry after 86400":             servertest.Status(429, "", "Retry-After", "86400"),
	} {
		r.Next(handler)
		_, err = r.ask(t, r.options(), r.photos[8])
		require.ErrorContains(t, err, want)
	}
}

func checkRemoteDeclines(t *testing.T, r remote) {
	for text, want := range map[string]string{
		"<think>Is it a cat?</think>\n\nA dog.": "A dog.", "Is it a cat?\n</think>A dog.": "A dog.", "<think>Is it a cat": "", " \n": "",
		"I’m sorry, but I can’t help with that.": "", "I cannot describe this image.": "", "Sorry, I am unable to identify people.": "",
		`A sign says "I cannot help".`: `A sign says "I cannot help".`, "I can't tell.": "I can't tell.",
	} {
		r.Next(servertest.Reply(text, "stop"))
		found, err := r.ask(t, r.options(), model.Request{Image: image.NewGray(image.Rect(0, 0, 8, 8))})
		require.Equal(t, want == "", err != nil, text)
		require.Equal(t, want, found[0].Caption)
	}
	r.Next(servertest.Reply("A dog on a", "length"), nil, servertest.Reply("A", "content_filter"), servertest.Status(200, `{"choices": [{"message": {"refusal": "No."}}]}`), servertest.Status(200, "{}"))
	found, err := r.ask(t, r.options(), r.photos[:6]...)
	require.ErrorIs(t, err, lab.ErrLeftOut)
	require.Regexp(t, `(?s)0.png: the reply was cut.*2.png: the model refused.*3.png: the model refused: "No.".*4.png: .*no choices`, err.Error())
	for i, result := range found {
		require.Equal(t, i == 1 || i == 5, result.Caption != "", i)
	}
	r.Take()
	_, err = r.ask(t, r.options(), r.photos[:6]...)
	require.NoError(t, err)
	asked, _ := r.Take()
	require.Len(t, asked, 4, "only those are asked again")
}

func checkRemoteResumes(t *testing.T, r remote) {
	r.Next(nil, nil, nil, servertest.Status(401, "no"))
	found, err := r.ask(t, r.options(), r.photos...)
	require.ErrorContains(t, err, "CAPLAB_SERVER_KEY")
	require.Len(t, found, 3)
	r.Take()
	found, err = r.ask(t, lab.Options{Server: lab.Server{URL: r.URL, Requests: 3}}, r.photos...)
	require.NoError(t, err)
	asked, most := r.Take()
	require.Equal(t, []int{10, 7}, []int{len(found), len(asked)})
	require.LessOrEqual(t, most, 3)
}

func checkRemotePrivacy(t *testing.T, r remote) {
	other := servertest.Start(t)
	t.Setenv("OPENAI_API_KEY", "another-service")
	t.Setenv("OPENAI_BASE_URL", other.URL+"/v1")
	_, err := r.ask(t, r.options(), model.Request{Image: image.NewGray(image.Rect(0, 0, 3000, 1500))})
	require.NoError(t, err)
	t.Setenv("CAPLAB_SERVER_KEY", "sk-mine")
	r.Next(servertest.Status(401, `{"error": {"message": "sk-mine is wrong"}}`), servertest.Status(307, "", "Location", other.URL+"/v1/chat/completions"))
	_, err = r.ask(t, r.options(), r.photos[0])
	require.ErrorContains(t, err, "*** is wrong")
	_, err = r.ask(t, r.options(), r.photos[0])
	require.ErrorContains(t, err, "photos go only to the address that you give")

	asked, _ := r.Take()
	require.NotContains(t, fmt.Sprint(asked[0].Header), "another-service")
	require.Equal(t, "Bearer sk-mine", asked[1].Header.Get("Authorization"))
	size, _, err := image.DecodeConfig(bytes.NewReader(asked[0].Image()))
	require.NoError(t, err)
	require.Equal(t, []int{1024, 512}, []int{size.Width, size.Height})
	elsewhere, _ := other.Take()
	require.Empty(t, elsewhere)
}

func checkRemoteKey(t *testing.T, r remote) {
	now := func() string { return fmt.Sprintf(`{"id": "model.gguf", "created": %d}`, time.Now().Unix()) }
	dated := func(created int) func() string {
		return func() string {
			return fmt.Sprintf(`{"id": "a", "created": 5}, {"id": "big:7b", "created": %d}`, created)
		}
	}
	for _, step := range []struct {
		says    string
		listing func() string
		asked   bool
	}{{"Old.", now, true}, {"Old.", now, false}, {"New.", now, true}, {"Dated.", dated(1), true}, {"Dated.", dated(1), false}, {"Pulled again.", dated(2), true}} {
		r.Hold(func(servertest.Request) string { return step.says }, step.listing)
		found, err := r.ask(t, r.options(), r.photos[0])
		require.NoError(t, err)
		require.Equal(t, step.says, found[0].Caption)
		asked, _ := r.Take()
		require.Equal(t, step.asked, slices.ContainsFunc(asked, func(q servertest.Request) bool { return q.Body.Get("max_tokens").Int() > 16 }))
	}
}
