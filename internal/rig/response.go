package rig

import (
	"net/http"
	"strings"
	"testing"

	"github.com/dunglas/httpsfv"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Response is what one client saw. Its assertions return it, so that they chain.
type Response struct {
	Interim []Interim
	Status  int
	Header  http.Header
	Body    string
	Trailer http.Header

	t *testing.T
}

// Interim is a 1xx response.
type Interim struct {
	Status int
	Header http.Header
}

// Is asserts the status and the body.
func (r *Response) Is(status int, body string) *Response {
	r.t.Helper()
	r.HasStatus(status)
	assert.True(r.t, body == r.Body, "expected body %.80q (%d bytes), got %.80q (%d bytes); %s",
		body, len(body), r.Body, len(r.Body), r.cacheStatus())
	return r
}

// OK asserts status 200 and the body.
func (r *Response) OK(body string) *Response {
	r.t.Helper()
	return r.Is(http.StatusOK, body)
}

// HasStatus asserts the status.
func (r *Response) HasStatus(status int) *Response {
	r.t.Helper()
	assert.Equal(r.t, status, r.Status, r.cacheStatus())
	return r
}

// Has asserts that the fields that are named have these lines and no others.
func (r *Response) Has(fields ...string) *Response {
	r.t.Helper()
	want := http.Header{}
	AddFields(want, fields...)
	for name, values := range want {
		assert.Equal(r.t, values, r.Header[name], "%s; %s", name, r.cacheStatus())
	}
	return r
}

// Lacks asserts that the response has no field with any of these names.
func (r *Response) Lacks(names ...string) *Response {
	r.t.Helper()
	for _, name := range names {
		assert.Empty(r.t, r.Header.Values(name), "%s; %s", name, r.cacheStatus())
	}
	return r
}

// Hit asserts that the cache answered without waiting for the origin.
func (r *Response) Hit() *Response {
	r.t.Helper()
	assert.True(r.t, r.Param("hit") == "?1" && r.Param("fwd") == "", "expected a hit; %s", r.cacheStatus())
	return r
}

// Miss asserts that the request went forward, for whatever reason.
func (r *Response) Miss() *Response {
	r.t.Helper()
	assert.True(r.t, r.Param("hit") == "" && r.Param("fwd") != "", "expected no hit; %s", r.cacheStatus())
	return r
}

// Forwarded asserts why the request went forward.
func (r *Response) Forwarded(why string) *Response {
	r.t.Helper()
	assert.Equal(r.t, why, r.Param("fwd"), r.cacheStatus())
	return r
}

// Stored asserts that the cache says it kept the response.
func (r *Response) Stored() *Response {
	r.t.Helper()
	assert.Equal(r.t, "?1", r.Param("stored"), "expected stored; %s", r.cacheStatus())
	return r
}

// NotStored asserts that the response came from the origin and was not kept, for this reason.
func (r *Response) NotStored(reason string) *Response {
	r.t.Helper()
	assert.NotEqual(r.t, "?1", r.Param("stored"), r.cacheStatus())
	return r.Miss().Because(reason)
}

// Because asserts Cache-Status' detail.
func (r *Response) Because(reason string) *Response {
	r.t.Helper()
	assert.Equal(r.t, reason, r.Param("detail"), r.cacheStatus())
	return r
}

// Param returns a parameter of our member of Cache-Status, in the syntax of RFC 9651 ("?1" is
// true), or "" if it is absent. The field must be valid, and its last member ours.
func (r *Response) Param(name string) string {
	r.t.Helper()
	list, err := httpsfv.UnmarshalList(r.Header.Values("Cache-Status"))
	require.NoError(r.t, err, r.cacheStatus())
	require.NotEmpty(r.t, list, "a %d response has no Cache-Status", r.Status)
	member, _ := list[len(list)-1].(httpsfv.Item)
	require.Equal(r.t, httpsfv.Token("hotset"), member.Value, r.cacheStatus())
	value, ok := member.Params.Get(name)
	if !ok {
		return ""
	}
	text, err := httpsfv.Marshal(httpsfv.NewItem(value))
	require.NoError(r.t, err)
	return text
}

func (r *Response) cacheStatus() string {
	return "Cache-Status: " + strings.Join(r.Header.Values("Cache-Status"), ", ")
}
