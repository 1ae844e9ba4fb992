package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
)

var (
	hubName  = regexp.MustCompile(`^\w[\w.-]*/\w[\w.-]*$`)
	commitID = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// A Model is a pretrained network's files: a local folder, or one commit of a
// repository on the Hugging Face hub.
type Model struct {
	Name       string
	Revision   string // the commit; empty for a folder
	repository string // the cache's folder for all its commits
	dir        string
	files      []string
	status     io.Writer
}

// IsHubName reports whether name has the form of a model's on the hub.
func IsHubName(name string) bool { return hubName.MatchString(name) }

// OpenModel finds a model by its folder or its hub name. A branch or tag (main,
// if revision is empty) is looked up once and then stays at that commit, so
// that results do not shift and a warm cache works offline. files are all that
// will be asked for, so that a user who is offline is told of them at once.
func OpenModel(ctx context.Context, name, revision string, files []string, status io.Writer) (*Model, error) {
	if fileio.IsDir(name) {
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
	model := &Model{Name: name, Revision: ref, repository: repository, dir: filepath.Join(repository, url.PathEscape(ref)), files: files, status: status}
	switch {
	case commitID.MatchString(ref):
	case fileio.IsDir(model.dir): // it was filled by hand
		model.Revision = ""
	default:
		if err := model.pin(ctx); isAbsent(err) {
			return nil, fmt.Errorf("the hub has no model %s at %s; check the name, or give a folder that holds its files", name, ref)
		} else if err != nil {
			return nil, model.byHand(err)
		}
		model.dir = filepath.Join(repository, model.Revision)
	}
	return model, nil
}

// CopiedTo returns the model as a folder has it, under its own name and revision.
func (m *Model) CopiedTo(dir string) *Model {
	return &Model{Name: m.Name, Revision: m.Revision, dir: dir}
}

// onHub reports whether a file that its folder lacks may still be fetched.
func (m *Model) onHub() bool { return m.Revision != "" && m.repository != "" }

func (m *Model) byHand(err error) error {
	if _, gated := errors.AsType[gatedError](err); gated {
		return err
	}
	return byHand(err, "the model "+m.Name, "its "+strings.Join(m.files, ", ")+" in "+m.dir)
}

// An absentError says that a model has no such file.
type absentError string

func (e absentError) Error() string      { return string(e) }
func (absentError) Is(target error) bool { return target == fs.ErrNotExist }

func isAbsent(err error) bool { return errors.As(err, new(absentError)) }

// File returns the local path of one of the model's files, which is fetched if it
// is missing or damaged. If the model has no such file, the error is an [fs.ErrNotExist].
func (m *Model) File(ctx context.Context, name string) (string, error) {
	if !filepath.IsLocal(name) || filepath.Base(name) != name {
		return "", fmt.Errorf("%s names the file %q, which is not beside its config.json", m.Name, name)
	}
	path := filepath.Join(m.dir, name)
	if !m.onHub() {
		if !fileio.IsFile(path) {
			return "", absentError(fmt.Sprintf("model folder %s has no %s", m.dir, name))
		}
		return path, nil
	}
	var published string // for a file that came with no hash
	if fileio.IsFile(path) && recordedHash(path) == "" {
		if from, _, err := m.describeIfReachable(ctx, name); err == nil || isAbsent(err) {
			if published = from.hash; published == "" {
				published, _ = hashFile(path, false) // an unreadable file is reported by its reader
			}
			_ = recordHash(path, published) // the cache may be read-only
		}
	}
	return path, m.byHand(ensure(ctx, path, published, func() (source, error) { return m.locate(ctx, name) }, m.status))
}

// Optional is [Model.File] for a file that may be lacking, in which case the
// path is empty and the caller turns to the one named instead. If that one is at
// hand and the hub cannot be asked, the file is taken to be lacking.
func (m *Model) Optional(ctx context.Context, name, instead string) (path string, err error) {
	absent := filepath.Join(m.dir, name+".absent")
	if m.onHub() && !m.atHand(name) {
		if fileio.Exists(absent) || fileio.Exists(m.inHubCache(".no_exist", name)) {
			return "", nil
		}
		if m.atHand(instead) {
			if _, _, err = m.describeIfReachable(ctx, name); err != nil && !isAbsent(err) {
				return "", ctx.Err()
			}
		}
	}
	if err == nil {
		path, err = m.File(ctx, name)
	}
	if !isAbsent(err) {
		return path, err
	}
	if m.onHub() {
		_ = cache.Put(absent, nil) // a commit never changes; the cache may be read-only
	}
	return "", nil
}

func (m *Model) atHand(name string) bool {
	return fileio.IsFile(filepath.Join(m.dir, name)) || fileio.IsFile(m.inHubCache("snapshots", name))
}
