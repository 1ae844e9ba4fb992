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
	"github.com/caplab/caplab/internal/disk"
)

var (
	hubName  = regexp.MustCompile(`^\w[\w.-]*/\w[\w.-]*$`)
	commitID = regexp.MustCompile(`^[0-9a-f]{40}$`)
	fileHash = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// A Model is a pretrained network's files: a local folder, or one commit of a
// repository on the Hugging Face hub.
type Model struct {
	Name     string
	Revision string // the commit; empty for a folder
	dir      string
	files    []string
	status   io.Writer
}

// OpenModel finds a model by its folder or its hub name. A branch or tag (main,
// if revision is empty) is looked up once and then stays at that commit, so
// that results do not shift and a warm cache works offline. files are all that
// will be asked for, so that a user who is offline is told of them at once.
func OpenModel(ctx context.Context, name, revision string, files []string, status io.Writer) (*Model, error) {
	if disk.IsDir(name) {
		return &Model{Name: name, dir: name}, nil
	}
	if !hubName.MatchString(name) {
		return nil, fmt.Errorf("model %q is neither a folder nor a hub name such as google/siglip-base-patch16-224", name)
	}
	models, err := cache.Dir("models")
	if err != nil {
		return nil, err
	}
	repository, ref := filepath.Join(models, name), cmp.Or(revision, "main")
	model := &Model{Name: name, Revision: ref, dir: filepath.Join(repository, url.PathEscape(ref)), files: files, status: status}
	switch {
	case commitID.MatchString(ref):
	case disk.IsDir(model.dir): // it was filled by hand
		model.Revision = ""
	default:
		if err := model.pin(ctx, repository); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the hub has no model %s at %s; check the name, or give a folder that holds its files", name, ref)
		} else if err != nil {
			return nil, model.byHand(err)
		}
		model.dir = filepath.Join(repository, model.Revision)
	}
	return model, nil
}

func (m *Model) byHand(err error) error {
	return byHand(err, "the model "+m.Name, "its "+strings.Join(m.files, ", ")+" in "+m.dir)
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
		if !disk.IsFile(path) {
			return "", absentError(fmt.Sprintf("model folder %s has no %s", m.dir, name))
		}
		return path, nil
	}
	return path, m.byHand(ensure(ctx, path, func() (source, error) {
		from, _, err := m.describe(ctx, name)
		return from, err
	}, m.status))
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
func (m *Model) describe(ctx context.Context, name string) (from source, commit string, err error) {
	endpoint := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	from = source{
		url:   endpoint + "/" + m.Name + "/resolve/" + url.PathEscape(m.Revision) + "/" + name,
		token: os.Getenv("HF_TOKEN"),
	}
	// A redirect without a commit is that of a renamed repository.
	response, err := from.send(ctx, http.MethodHead, 0, func(r *http.Response) bool { return r.Header.Get("X-Repo-Commit") != "" })
	if err != nil {
		return from, "", err
	}
	defer response.Body.Close()
	switch code := response.StatusCode; {
	case code == http.StatusNotFound:
		return from, "", absentError("the hub has no " + name)
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return from, "", fmt.Errorf("the hub answered %s, as it does for a wrong name, or a private model without HF_TOKEN", response.Status)
	case code >= http.StatusBadRequest:
		return from, "", fmt.Errorf("the hub answered %s", response.Status)
	}
	// Large files are tagged with their SHA-256, and small ones with a git id.
	tag := strings.Trim(cmp.Or(response.Header.Get("X-Linked-Etag"), response.Header.Get("Etag")), `W/"`)
	if fileHash.MatchString(tag) {
		from.hash = tag
	}
	return from, response.Header.Get("X-Repo-Commit"), nil
}
