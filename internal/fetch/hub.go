package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/caplab/caplab/internal/cache"
)

var (
	hubName   = regexp.MustCompile(`^\w[\w.-]*/\w[\w.-]*$`)
	commitID  = regexp.MustCompile(`^[0-9a-f]{40}$`)
	sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// A Model is a pretrained network's files: a local folder, or one commit of a
// repository on the Hugging Face hub.
type Model struct {
	Name     string
	Revision string // the commit; empty for a folder
	dir      string
	status   io.Writer
}

// OpenModel finds a model by its folder or its hub name. A branch or tag (main,
// if revision is empty) is looked up once and then stays at that commit, so
// that results do not shift and a warm cache works offline.
func OpenModel(ctx context.Context, name, revision string, status io.Writer) (*Model, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return &Model{Name: name, dir: name}, nil
	}
	if !hubName.MatchString(name) {
		return nil, fmt.Errorf("model %q is neither a folder nor a hub name such as google/siglip-base-patch16-224", name)
	}
	repository, err := cache.Dir("models")
	if err != nil {
		return nil, err
	}
	repository = filepath.Join(repository, name)
	model := &Model{Name: name, Revision: cmp.Or(revision, "main"), status: status}
	if !commitID.MatchString(model.Revision) {
		if err := model.pin(ctx, repository); err != nil {
			return nil, fmt.Errorf("cannot find model %s (%w); check the name, or give a folder that holds its files", name, err)
		}
	}
	model.dir = filepath.Join(repository, model.Revision)
	return model, nil
}

// An absentError says that a model has no such file.
type absentError string

func (e absentError) Error() string      { return string(e) }
func (absentError) Is(target error) bool { return target == fs.ErrNotExist }

// File returns the local path of one of the model's files. If the model has no
// such file, the error is an [fs.ErrNotExist].
func (m *Model) File(ctx context.Context, name string) (string, error) {
	path := filepath.Join(m.dir, name)
	if m.Revision == "" {
		if _, err := os.Stat(path); err != nil {
			return "", absentError(fmt.Sprintf("model folder %s has no %s", m.dir, name))
		}
		return path, nil
	}
	return path, File(ctx, path, func() (Source, error) {
		source, _, err := m.describe(ctx, name)
		return source, err
	}, m.status)
}

// pin replaces the branch or tag in m.Revision with its commit.
func (m *Model) pin(ctx context.Context, repository string) error {
	ref := filepath.Join(repository, "ref-"+url.PathEscape(m.Revision))
	if known, err := os.ReadFile(ref); err == nil && commitID.Match(known) {
		m.Revision = string(known)
		return nil
	}
	_, commit, err := m.describe(ctx, "config.json")
	if err != nil {
		return err
	}
	if !commitID.MatchString(commit) {
		return errors.New("the hub did not name a commit")
	}
	m.Revision = commit
	return cache.Put(ref, []byte(commit))
}

// describe asks the hub for a file's commit and hash. It gives both on its own
// answer, before it redirects to the storage that holds a large file.
func (m *Model) describe(ctx context.Context, name string) (source Source, commit string, err error) {
	endpoint := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	source = Source{
		URL:   endpoint + "/" + m.Name + "/resolve/" + url.PathEscape(m.Revision) + "/" + name,
		token: os.Getenv("HF_TOKEN"),
	}
	client := &http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > 5 || next.Response.Header.Get("X-Repo-Commit") != "" {
			return http.ErrUseLastResponse
		}
		return nil // a renamed repository
	}}
	response, err := send(ctx, client, http.MethodHead, source)
	if err != nil {
		return source, "", err
	}
	defer response.Body.Close()
	switch code := response.StatusCode; {
	case code == http.StatusNotFound:
		return source, "", absentError("the hub does not have it")
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return source, "", fmt.Errorf("the hub answered %s, as it does for a wrong name, or a private model without HF_TOKEN", response.Status)
	case code >= http.StatusBadRequest:
		return source, "", fmt.Errorf("the hub answered %s", response.Status)
	}
	// Large files are tagged with their SHA-256, and small ones with a git id.
	tag := strings.Trim(cmp.Or(response.Header.Get("X-Linked-Etag"), response.Header.Get("Etag")), `W/"`)
	if sha256Hex.MatchString(tag) {
		source.SHA256 = tag
	}
	return source, response.Header.Get("X-Repo-Commit"), nil
}
