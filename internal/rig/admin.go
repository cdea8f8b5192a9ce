package rig

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"

	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/cache"
)

// Purge purges through the admin API, and returns the count.
func (s *Site) Purge(selection cache.Selection) int {
	s.t.Helper()
	body, err := json.Marshal(selection)
	require.NoError(s.t, err)
	var answer struct{ Purged int }
	require.NoError(s.t, json.Unmarshal(s.admin(http.MethodPost, "/purge", body), &answer))
	return answer.Purged
}

// Explain asks the admin API about one of the site's URLs.
func (s *Site) Explain(target string) (explanation cache.Explanation) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal(s.admin(http.MethodGet, "/explain?url="+url.QueryEscape(s.URL+target), nil), &explanation))
	return explanation
}

// Stats asks the admin API for the cache's figures.
func (s *Site) Stats() (stats cache.Stats) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal(s.admin(http.MethodGet, "/stats", nil), &stats))
	return stats
}

func (s *Site) admin(method, route string, body []byte) []byte {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.adminURL+"/cache"+route, bytes.NewReader(body))
	require.NoError(s.t, err)
	response, err := s.transport.RoundTrip(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.Equal(s.t, http.StatusOK, response.StatusCode, "%s %s: %s", method, route, answer)
	return answer
}
