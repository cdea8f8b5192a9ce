package validator_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/internal/field"
	"github.com/hotset/hotset/internal/validator"
)

const (
	earlier = "Tue, 01 Dec 2026 10:00:00 GMT"
	later   = "Tue, 01 Dec 2026 11:00:00 GMT"
)

var (
	now    = time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)
	stored = field.Pack(http.Header{"Etag": {`"a,b\"`}, "Last-Modified": {earlier}, "Date": {later}}, nil)
)

func TestNotModified(t *testing.T) {
	for _, c := range []struct {
		request http.Header
		want    bool
	}{
		{http.Header{"If-None-Match": {`"x", W/"a,b\"`}}, true},
		{http.Header{"If-None-Match": {`"a,b\+zstd"`}}, true},
		{http.Header{"If-None-Match": {"*"}}, true},
		{http.Header{"If-None-Match": {`"a"`}, "If-Modified-Since": {later}}, false},
		{http.Header{"If-Modified-Since": {earlier}}, true},
		{http.Header{"If-Modified-Since": {"Tue, 01 Dec 2026 09:59:59 GMT"}}, false},
		{http.Header{"If-Modified-Since": {later, later}}, false},
		{http.Header{"If-Modified-Since": {"tomorrow"}}, false},
	} {
		_, got := validator.NotModified(c.request, stored, now)
		assert.Equal(t, c.want, got, c.request)
	}
}

func TestIfRangeNeedsAStrongMatch(t *testing.T) {
	for value, want := range map[string]bool{`"a,b\"`: true, earlier: true, `W/"a,b\"`: false, later: false, "": false} {
		assert.Equal(t, want, validator.RangeApplies(http.Header{"If-Range": {value}}, stored, now), value)
	}
	sameSecond := field.Pack(http.Header{"Last-Modified": {later}, "Date": {later}}, nil)
	assert.False(t, validator.RangeApplies(http.Header{"If-Range": {later}}, sameSecond, now))
}

func TestUpdateLeavesWhatDescribesTheBytes(t *testing.T) {
	got := validator.Update(stored, http.Header{"Content-Encoding": {"gzip"}, "Etag": {`"new"`}, "X-New": {"1"}})
	assert.Equal(t, http.Header{"Etag": {`"a,b\"`}, "Last-Modified": {earlier}, "X-New": {"1"}}, got)
}

func FuzzConditions(f *testing.F) {
	f.Add(`W/"v1", "v2+gzip"`, `"v2"`)
	f.Fuzz(func(t *testing.T, condition, etag string) {
		stored := field.Pack(http.Header{"Etag": {etag}}, nil)
		if _, matched := validator.NotModified(http.Header{"If-None-Match": {condition}}, stored, now); matched {
			stem := strings.TrimSuffix(strings.TrimPrefix(etag, "W/"), `"`)
			require.True(t, strings.Contains(condition, "*") || etag != "" && strings.Contains(condition, stem))
		}
		if validator.RangeApplies(http.Header{"If-Range": {condition}}, stored, now) {
			require.Equal(t, etag, condition)
		}
		if tag := validator.CopyTag(etag, "gzip"); tag != "" {
			require.Equal(t, etag, validator.PlainTag(tag))
		}
	})
}
