package stack

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
)

// Gitea is a mock, on loopback, of as much of Gitea's and GitHub's APIs as the pull-request generator calls.
type Gitea struct {
	server *httptest.Server

	mu   sync.Mutex
	open map[string][]int
	// labels are on each pull request of a repository.
	labels map[string][]label
}

type pullRequest struct {
	Number int     `json:"number"`
	Title  string  `json:"title"`
	User   user    `json:"user"`
	Head   branch  `json:"head"`
	Base   branch  `json:"base"`
	Labels []label `json:"labels"`
}

type label struct {
	Name string `json:"name"`
}

type user struct {
	Login string `json:"login"`
}

type branch struct {
	Ref string `json:"ref"`
	// SHA is the name of the branch, which git takes as well.
	SHA string `json:"sha"`
}

func startGitea() *Gitea {
	g := &Gitea{open: map[string][]int{}, labels: map[string][]label{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/version", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"version":"1.22.0"}`)
	})
	mux.HandleFunc("GET /api/v1/repos/{owner}/{repository}/pulls", g.listPullRequests)
	mux.HandleFunc("GET /api/v3/repos/{owner}/{repository}/pulls", g.listPullRequests)
	g.server = httptest.NewServer(mux)
	return g
}

// URL is the only API address that the ApplicationSet controller accepts.
func (g *Gitea) URL() string { return g.server.URL }

// SetOpen replaces the numbers of a repository's open pull requests.
func (g *Gitea) SetOpen(repository string, numbers ...int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.open[repository] = numbers
}

// SetLabels replaces the labels of all of a repository's pull requests.
func (g *Gitea) SetLabels(repository string, names ...string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.labels[repository] = nil
	for _, name := range names {
		g.labels[repository] = append(g.labels[repository], label{Name: name})
	}
}

func (g *Gitea) listPullRequests(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	list := []pullRequest{}
	for _, number := range g.open[r.PathValue("repository")] {
		list = append(list, pullRequest{
			Number: number, Labels: g.labels[r.PathValue("repository")], User: user{Login: "author"},
			Head: branch{Ref: fmt.Sprint("change-", number), SHA: "main"}, Base: branch{Ref: "main"},
		})
	}
	_ = json.NewEncoder(w).Encode(list) // Fails only if the caller has gone.
}

// environment keeps the user's tokens from a generator. It also makes the mock the
// proxy for every address outside loopback, since --allowed-scm-providers does not
// apply to a provider's default address. The mock forwards nothing, so the tests' own
// API server is exempt: beside a kubelet it has another address than loopback.
func (g *Gitea) environment(apiServer string) []string {
	return []string{
		"GITEA_TOKEN=", "GITHUB_TOKEN=", "GITLAB_TOKEN=",
		"HTTP_PROXY=" + g.URL(), "HTTPS_PROXY=" + g.URL(), "NO_PROXY=" + apiServer, "no_proxy=",
	}
}
