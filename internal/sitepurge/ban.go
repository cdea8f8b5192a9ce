package sitepurge

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/hotset/hotset/internal/purge"
)

// conditionHeaders hold the patterns of FOSHttpCache's BAN. An entry must match them all.
var conditionHeaders = []string{"X-Host", "X-Url", "X-Content-Type"}

func (r request) conditionalBan(t tags) (purge.Order, error) {
	var ban purge.Ban
	for i, pattern := range []*string{&ban.Host, &ban.Target, &ban.ContentType} {
		var err error
		if *pattern, err = r.condition(conditionHeaders[i]); err != nil {
			return purge.Order{}, fmt.Errorf("%s: %w", conditionHeaders[i], err)
		}
	}
	if !regexp.MustCompile(ban.Host).MatchString(r.url.Host) {
		return purge.Order{}, fmt.Errorf("X-Host does not match %.80q, and a purge reaches only the host that it is sent to", r.url.Host)
	}
	ban.Host = ""

	switch unknown := r.unknownCondition(); {
	case !t.empty():
		return taggedBan(t, ban)
	case unknown != "":
		return purge.Order{}, fmt.Errorf("BAN by %.40q is not supported; send tags in X-Cache-Tags", unknown)
	case !r.has("X-Url") && !r.has("X-Content-Type"):
		return purge.Order{}, errors.New("BAN with X-Host needs X-Url, X-Content-Type or tags as well")
	case ban.ContentType != "":
		return purge.Order{Bans: []purge.Ban{ban}}, nil
	default:
		return targetPattern(r.url.Host, ban.Target)
	}
}

// unknownCondition names a header by which FOSHttpCache narrows a ban that otherwise matches
// everything: a session's cookie, or its list of tags under a name of the site's own.
func (r request) unknownCondition() string {
	for name := range r.header {
		if name == "Cookie" || strings.HasPrefix(r.header.Get(name), "(^|,)") {
			return name
		}
	}
	return ""
}

// condition returns a header's pattern, or "" if it rules nothing out.
func (r request) condition(name string) (string, error) {
	if !r.has(name) {
		return "", nil
	}
	source, err := r.pattern(name)
	if err != nil {
		return "", err
	}
	re, err := parsePattern(source)
	if err != nil {
		return "", err
	}
	if l, ok := literalOf(re); ok && l.matchesAnything() {
		return "", nil
	}
	return source, nil
}

// taggedBan holds a list of tags to the limits on patterns, if other conditions make it one.
func taggedBan(t tags, conditions purge.Ban) (purge.Order, error) {
	order := t.order(conditions)
	for _, ban := range order.Bans {
		if _, err := parsePattern(ban.Tag); err != nil {
			return purge.Order{}, fmt.Errorf("tags with X-Url or X-Content-Type: %w", err)
		}
	}
	return order, nil
}

// wildcardBan reads Drupal's BAN of a URL, in which * or .* stands for any text. One with no
// wildcard is most likely a ban of tags that has lost its header.
func (r request) wildcardBan() (purge.Order, error) {
	if !strings.Contains(r.url.Target, "*") {
		return purge.Order{}, errors.New("BAN needs tags (Cache-Tags, X-Cache-Tags, ApiPlatform-Ban-Regex), X-Url, or a * in its URL")
	}
	texts := strings.Split(strings.ReplaceAll(r.url.Target, ".*", "*"), "*")
	if len(texts) == 2 && texts[1] == "" {
		return prefix(r.url.Host, texts[0]), nil
	}
	for i, text := range texts {
		texts[i] = regexp.QuoteMeta(text)
	}
	return targetPattern(r.url.Host, "^"+strings.Join(texts, ".*")+"$")
}

// pathPattern reads the target of a PURGE with X-Purge-Method: regex. WordPress appends .* to a
// path that it has not escaped, so dots before that are dots.
func pathPattern(u purge.URL) (purge.Order, error) {
	if path, found := strings.CutSuffix(u.Target, ".*"); found && !strings.ContainsAny(path, `\()[]{}^$*+?|`) {
		return prefix(u.Host, path), nil
	}
	return targetPattern(u.Host, u.Target)
}

// targetPattern selects the targets that a regular expression matches anywhere.
func targetPattern(host, source string) (purge.Order, error) {
	if source == "" {
		return wholeHost(host), nil
	}
	re, err := parsePattern(source)
	if err != nil {
		return purge.Order{}, fmt.Errorf("the request's target: %w", err)
	}
	switch l, ok := literalOf(re); {
	case ok && l.text == "/" && !l.atEnd:
		return wholeHost(host), nil
	case ok && l.atStart && l.atEnd:
		return purge.Order{URLs: []purge.URL{{Host: host, Target: l.text}}}, nil
	case ok && l.atStart:
		return prefix(host, l.text), nil
	default:
		return purge.Order{Bans: []purge.Ban{{Target: source}}}, nil
	}
}

func prefix(host, target string) purge.Order {
	if target == "/" {
		return wholeHost(host)
	}
	return purge.Order{Prefixes: []purge.URL{{Host: host, Target: target}}}
}
