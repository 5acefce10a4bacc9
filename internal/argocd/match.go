package argocd

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/argoproj/argo-cd/v2/util/glob"
	"github.com/dlclark/regexp2"
	"k8s.io/utils/lru"

	"github.com/berth-dev/berth/internal/parse"
)

// Argo CD uses three pattern languages. In each, a pattern that gives an error matches nothing.

const (
	maxPatternLength = 4096
	// maxWildcards bounds the time for a glob, which grows exponentially with them and cannot be interrupted.
	maxWildcards  = 8
	regexpTimeout = 100 * time.Millisecond
)

var (
	// errMalformed is for a pattern that Argo CD is known to reject too.
	errMalformed = errors.New("it is malformed")
	errBraces    = errors.New("it has braces that are empty or not closed")
	errTooLong   = fmt.Errorf("it is longer than %d bytes", maxPatternLength)
	errWildcards = fmt.Errorf("it has more than %d stars and groups in a row", maxWildcards)
	errTooSlow   = fmt.Errorf("it takes more than %s to match", regexpTimeout)
)

func describePattern(pattern string, err error) string {
	return fmt.Sprintf("the pattern %s grants nothing, since %s", parse.Quote(pattern), err)
}

// matchNamespacePatterns also describes the first bad pattern that it meets. It gives up at one that is slow.
func matchNamespacePatterns(patterns []string, namespace string) (matched bool, problem string) {
	note := func(pattern string, err error) {
		if err != nil && problem == "" {
			problem = describePattern(pattern, err)
		}
	}
	for _, pattern := range patterns {
		if !isRegexp(pattern) {
			matchesGlob, err := matchGlob(pattern, namespace)
			matched = matched || matchesGlob
			note(pattern, err)
		}
	}
	for _, pattern := range patterns {
		if isRegexp(pattern) {
			matchesRegexp, err := rememberedRegexp(pattern, namespace)
			matched = matched || matchesRegexp
			note(pattern, err)
			if errors.Is(err, errTooSlow) {
				break
			}
		}
	}
	return matched, problem
}

func matchGlob(pattern, value string) (matched bool, err error) {
	// Most patterns are a star or plain text, and need no compiling.
	if pattern == "*" {
		return true, nil
	}
	if !strings.ContainsAny(pattern, `*?[]{}\`) {
		return pattern == value, nil
	}
	if err := checkGlobLimits(pattern); err != nil {
		return false, err
	}
	// The library panics on some groups, such as one with an empty alternative.
	defer func() {
		if recover() != nil {
			matched, err = false, errBraces
		}
	}()
	matched, err = glob.MatchWithError(pattern, value)
	if err != nil {
		return false, errMalformed
	}
	return matched, nil
}

// checkGlobLimits counts a group's alternatives as one, so that a long list of them is within the limit.
func checkGlobLimits(pattern string) error {
	if len(pattern) > maxPatternLength {
		return errTooLong
	}
	// group has the count at its start, and the highest at the end of an alternative.
	type group struct{ atStart, highest int }
	var open []group
	count, inClass := 0, false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '*':
			count++
		case strings.HasPrefix(pattern[i:], "{}"):
			return errBraces
		case c == '{':
			count++
			open = append(open, group{atStart: count})
		case c == ',' && len(open) > 0:
			last := &open[len(open)-1]
			last.highest, count = max(last.highest, count), last.atStart
		case c == '}' && len(open) > 0:
			count, open = max(open[len(open)-1].highest, count), open[:len(open)-1]
		}
		if count > maxWildcards {
			return errWildcards
		}
	}
	if len(open) > 0 {
		return errBraces
	}
	return nil
}

func matchPath(pattern, value string) bool {
	matched, err := path.Match(pattern, value)
	return err == nil && matched
}

func isRegexp(pattern string) bool {
	return len(pattern) > 2 && strings.HasPrefix(pattern, "/") && strings.HasSuffix(pattern, "/")
}

// matchRegexp reads "/expression/" in Argo CD's dialect, which has look-ahead and so can backtrack without end.
func matchRegexp(pattern, value string) (bool, error) {
	expression, err := regexp2.Compile(pattern[1:len(pattern)-1], regexp2.None)
	if err != nil {
		return false, errMalformed
	}
	expression.MatchTimeout = regexpTimeout
	// The timeout is in wall time, so a pause of the process can use up one try.
	for range 2 {
		if matched, err := expression.MatchString(value); err == nil {
			return matched, nil
		}
	}
	return false, errTooSlow
}

// matchResults spares each reconcile the wait for a slow expression.
var matchResults = lru.New(1024)

type matchResult struct {
	matched bool
	err     error
}

func rememberedRegexp(pattern, value string) (bool, error) {
	if len(pattern) > maxPatternLength {
		return false, errTooLong
	}
	key := [2]string{pattern, value}
	cached, _ := matchResults.Get(key)
	result, known := cached.(matchResult)
	if !known {
		result.matched, result.err = matchRegexp(pattern, value)
		matchResults.Add(key, result)
	}
	return result.matched, result.err
}
