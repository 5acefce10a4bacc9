package waker

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/berth-dev/berth/internal/parse"
)

// The requests that no person is waiting for. Letter case does not matter.
var (
	// builtInAgents are parts of a User-Agent. A crawler's name ends in bot, but so does that of a make of phone, which a space follows.
	builtInAgents = []string{
		"bot/", "bot-", "bot;", "bot)", "slackbot", "crawl", "spider",
		"kube-probe", "health", "googlehc", "envoy/hc", "load balancer agent", "azure traffic manager", "prometheus", "blackbox", "vmagent", "vm_promscrape",
		"uptime", "pingdom", "statuscake", "site24x7", "checkly", "gatus", "synthetic", "monitor", "newrelicpinger", "zabbix", "check_http", "cloudflare-traffic-manager",
		"facebookexternalhit", "whatsapp/", "skypeuripreview", "slack-imgproxy", "github-camo", "embedly", "iframely", "linkpreview", "bingpreview", "microsoftpreview", "mastodon/",
		"censys", "zgrab", "masscan", "expanse", "nmap",
	}
	builtInPaths = []string{
		"/health", "/healthz", "/healthcheck", "/health/*", "/livez", "/readyz", "/ping", "/metrics", "/actuator/health", "/actuator/health/*", "/favicon.ico", robotsPath,
	}
)

const robotsPath = "/robots.txt"

// Ignored picks the requests that wake nothing.
type Ignored struct {
	// paths are only those that are not built in.
	agents, paths []string
}

// NewIgnored adds patterns to those that are built in. One that starts with a slash is a glob for the path, and any other is a part of a User-Agent.
func NewIgnored(patterns []string) (*Ignored, error) {
	ignored := &Ignored{agents: slices.Clone(builtInAgents)}
	for _, typed := range patterns {
		pattern := parse.Word(typed)
		_, err := path.Match(pattern, "")
		switch {
		case pattern == "":
			return nil, errors.New("a pattern is blank, and would match every request")
		case !strings.HasPrefix(pattern, "/"):
			ignored.agents = append(ignored.agents, pattern)
		case err != nil:
			return nil, fmt.Errorf("%s is no glob: %w", parse.Quote(typed), err)
		default:
			ignored.paths = append(ignored.paths, path.Clean(pattern))
		}
	}
	return ignored, nil
}

// Has reports whether a request is a check, a crawler's, or a link's preview.
func (i *Ignored) Has(r *http.Request) bool {
	agent, requested := strings.ToLower(r.UserAgent()), path.Clean(strings.ToLower(r.URL.Path))
	matchesPath := func(pattern string) bool {
		matches, _ := path.Match(pattern, requested) // NewIgnored has checked the pattern.
		return matches
	}
	// HAProxy and Azure's Application Gateway check the root, and name no agent. Someone who opens a path in a browser means it.
	isAnonymousCheck := agent == "" && (requested == "/" || requested == "*") && onlyReads(r) && r.Header.Get("Upgrade") == ""
	hasIgnoredPath := slices.ContainsFunc(i.paths, matchesPath) || onlyReads(r) && slices.ContainsFunc(builtInPaths, matchesPath)
	return isAnonymousCheck || isPrefetch(r) || slices.ContainsFunc(i.agents, func(part string) bool { return strings.Contains(agent, part) }) ||
		hasIgnoredPath && r.Header.Get("Sec-Fetch-User") == ""
}

func onlyReads(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions
}

func isPrefetch(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Sec-Purpose"), "prefetch")
}
