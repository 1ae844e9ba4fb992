package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/caplab/caplab/internal/base/cache"
)

var errOffline = errors.New("HF_HUB_OFFLINE is set, and it is not in the cache")

// describe asks the hub for a file's commit and hash. It gives both on its own
// answer, before it redirects to the storage that holds a large file.
func (m *Model) describe(ctx context.Context, name string, timeout time.Duration) (from source, commit string, err error) {
	if hubOffline() {
		return from, "", errOffline
	}
	from = source{url: hubEndpoint() + "/" + m.Name + "/resolve/" + url.PathEscape(m.Revision) + "/" + url.PathEscape(name), token: hubToken(), timeout: timeout}
	// A redirect without a commit is that of a renamed repository.
	hasCommit := func(r *http.Response) bool { return r.Header.Get("X-Repo-Commit") != "" }
	response, err := from.send(ctx, http.MethodHead, 0, hasCommit)
	if err == nil && response.StatusCode == http.StatusUnauthorized && from.token != "" { // an expired token is refused even for a public model
		from.token, _ = "", response.Body.Close()
		response, err = from.send(ctx, http.MethodHead, 0, hasCommit)
	}
	if err != nil {
		return from, "", err
	}
	defer response.Body.Close()
	switch code := response.StatusCode; {
	case response.Header.Get("X-Error-Code") == "GatedRepo":
		return from, "", gatedError(m.Name)
	case code == http.StatusNotFound:
		return from, "", absentError("the hub has no " + name)
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return from, "", fmt.Errorf("%w, as it does for a wrong name, an expired token, or a private model without HF_TOKEN or `hf auth login`", refusal("the hub", response))
	case code >= http.StatusBadRequest:
		return from, "", refusal("the hub", response)
	}
	// Large files are tagged with their SHA-256, and small ones with a git id.
	tag := strings.Trim(cmp.Or(response.Header.Get("X-Linked-Etag"), response.Header.Get("Etag")), `W/"`)
	if fileHash.MatchString(tag) {
		from.hash = tag
	}
	from.timeout = hubTimeout("HF_HUB_DOWNLOAD_TIMEOUT")
	return from, response.Header.Get("X-Repo-Commit"), nil
}

// A gatedError names a model whose files are only for those who have accepted its terms.
type gatedError string

func (e gatedError) Error() string {
	return fmt.Sprintf("%[1]s is a gated model: accept its terms at %s/%[1]s, and then run `hf auth login` or set HF_TOKEN", string(e), hubEndpoint())
}

// describeIfReachable is [Model.describe] for a caller that can do without the
// answer. It tries once, briefly, and after a failure not again for a day, so
// that a machine with no network is not kept waiting at each start.
func (m *Model) describeIfReachable(ctx context.Context, name string) (from source, commit string, err error) {
	failed := filepath.Join(m.repository, "unreachable")
	if info, err := os.Stat(failed); err == nil && time.Since(info.ModTime()) < 24*time.Hour {
		return from, "", errors.New("the hub could not be reached")
	}
	from, commit, err = m.describe(ctx, name, min(hubTimeout("HF_HUB_ETAG_TIMEOUT"), defaultHubTimeout))
	if err != nil && !isAbsent(err) && !hubOffline() && ctx.Err() == nil {
		_ = cache.Put(failed, nil) // the cache may be read-only
	}
	return from, commit, err
}

// locate finds a file in the cache of the hub's own client, which is only ever
// read, or else on the hub. That cache names each file's content by its hash.
func (m *Model) locate(ctx context.Context, name string) (source, error) {
	snapshot := m.inHubCache("snapshots", name)
	target, _ := os.Readlink(snapshot) // where links cannot be made, it is a plain file
	hash := filepath.Base(target)
	if !fileHash.MatchString(hash) {
		hash = recordedHash(filepath.Join(m.dir, name))
	}
	if matches(ctx, snapshot, hash) {
		return source{local: snapshot, hash: hash}, nil
	}
	from, _, err := m.describe(ctx, name, hubTimeout("HF_HUB_ETAG_TIMEOUT"))
	if blob := filepath.Join(hubCache(m.Name), "blobs", from.hash); from.hash != "" && matches(ctx, blob, from.hash) {
		from.local = blob // from another commit, in which the file is the same
	}
	return from, err
}

func (m *Model) inHubCache(part, name string) string {
	return filepath.Join(hubCache(m.Name), part, m.Revision, name)
}

// pin replaces the branch or tag in m.Revision with its commit.
func (m *Model) pin(ctx context.Context) (err error) {
	ref := filepath.Join(m.repository, "ref-"+url.PathEscape(m.Revision))
	if known := readCommit(ref); known != "" {
		m.Revision = known
		return nil
	}
	commit := readCommit(filepath.Join(hubCache(m.Name), "refs", m.Revision))
	if commit != "" {
		_, latest, _ := m.describeIfReachable(ctx, "config.json")
		commit, err = cmp.Or(latest, commit), ctx.Err()
	} else {
		err = retry(ctx, m.status, func() (err error) {
			_, commit, err = m.describe(ctx, "config.json", hubTimeout("HF_HUB_ETAG_TIMEOUT"))
			return err
		})
	}
	if err != nil {
		return err
	}
	if !commitID.MatchString(commit) {
		return errors.New("the hub did not name a commit")
	}
	m.Revision = commit
	return cache.Put(ref, []byte(commit))
}

func readCommit(path string) string {
	if commit, err := os.ReadFile(path); err == nil && commitID.Match(commit) {
		return string(commit)
	}
	return ""
}
