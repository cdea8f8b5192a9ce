package redis_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/internal/purge"
	"github.com/hotset/hotset/internal/store"
)

// everyKind has an order of each kind that matches entry("/a b", "", "tag"), and spares bystander.
var everyKind = map[string]purge.Order{
	"url":    urls("/a%20b"),
	"prefix": {Prefixes: []purge.URL{{Host: host, Target: "/a"}}},
	"host":   {Hosts: []string{host}},
	"tag":    {Tags: []string{"tag"}, Within: host},
	"ban":    {Bans: []purge.Ban{{Host: "^example", ContentType: "html"}}},
	"all":    {All: true, Within: host},
}

func bystander() *store.Entry {
	e := entry("/a b", "", "tag")
	e.Key.Host = "other.example"
	return e
}

// A's fill has asked whether it is valid, and then B's purge overtakes its write.
func TestALateWriteDoesNotUndoAPurge(t *testing.T) {
	server, a, b := pair(t)
	spared := bystander()
	a.put(spared)
	for kind, order := range everyKind {
		for _, order.Soft = range []bool{false, true} {
			e := entry("/a b", "old", "tag")
			a.Put(e, func() bool {
				require.NoError(t, b.purge(order))
				catchUp(server, a, b)
				return true
			})
			newcomer := join(t, with(server.URL(), calm))
			for _, p := range []*peer{newcomer, a, b} {
				if found := p.find(e); order.Soft {
					require.NotNil(t, found, kind)
					assert.Negative(t, found.Left(time.Now()), kind)
				} else {
					assert.Nil(t, found, kind)
				}
				assert.Positive(t, p.find(spared).Left(time.Now()), kind)
			}
			a.put(entry("/a b", "new", "tag"))
			assert.Positive(t, newcomer.find(e).Left(time.Now()), kind)
			assert.Empty(t, newcomer.node.purges, "a first start replays nothing")
			require.NoError(t, newcomer.tier.Close())
		}
	}
	assert.Len(t, a.node.purges, 2*len(everyKind))
	assert.Empty(t, b.node.purges, "a node does not apply its own purges again")
}

func TestPurgedEntriesLeaveRedisUnasked(t *testing.T) {
	server, a, b := pair(t)
	byURL := entry("/url", "")
	a.put(byURL, entry("/tagged", "", "tag"), entry("/kept", ""))

	filter, _ := purge.Compile(urls("/url"))
	var matched []uint64
	require.NoError(t, b.Purge(filter, func(variant uint64) { matched = append(matched, variant) }))
	assert.Equal(t, []uint64{byURL.Variant()}, matched)
	assert.Len(t, entryKeys(t, server), 2)

	require.NoError(t, b.purge(purge.Order{Tags: []string{"tag"}}))
	eventually(t, "the sweep is done", func() bool { return len(entryKeys(t, server)) == 1 })
	assert.NotNil(t, b.find(entry("/kept", "")))
}

// flood fills an eighth of the log with purges of other URLs.
func flood(p *peer) {
	for i := range 16 {
		require.NoError(p.t, p.purge(urls(fmt.Sprint("/", i, strings.Repeat("x", 64<<10)))))
	}
}

func TestEntriesOutliveTheLog(t *testing.T) {
	server, a, b := pair(t)
	kept, stale := entry("/kept", ""), entry("/stale", "", "tag")
	a.put(kept, stale)
	require.NoError(t, a.purge(purge.Order{Tags: []string{"tag"}, Soft: true}))
	for range 3 {
		for range 3 {
			flood(a)
		}
		sweep(server, a)
		catchUp(server, b)
	}
	assert.Less(t, server.Client.MemoryUsage(t.Context(), logKey, 0).Val(), int64(11<<20))
	newcomer := join(t, with(server.URL(), calm))
	assert.Positive(t, newcomer.find(kept).Left(time.Now()))
	assert.Negative(t, newcomer.find(stale).Left(time.Now()))
	assert.False(t, b.node.distrusted())
}

func TestANodeCatchesUpFromItsBookmark(t *testing.T) {
	server, a, b := pair(t)
	require.NoError(t, a.purge(urls("/before")))
	catchUp(server, b)
	b.leave()
	require.NoError(t, a.purge(urls("/while-down")))
	require.NoError(t, a.purge(purge.Order{Tags: []string{"tag"}}))

	back := joinAt(t, with(server.URL(), calm), b.node.Bookmark())
	assert.True(t, back.node.dropped(entry("/while-down", "")))
	assert.True(t, back.node.dropped(entry("/", "", "tag")))
	assert.False(t, back.node.dropped(entry("/before", "")))
}

func TestAGapIsDistrustedByThatNodeAlone(t *testing.T) {
	server, a, b := pair(t)
	b.leave()
	kept := entry("/kept", "")
	require.NoError(t, a.purge(urls("/1")))
	require.NoError(t, a.purge(urls("/2")))
	catchUp(server, a)
	a.put(kept)
	require.NoError(t, server.Client.XTrimMaxLen(t.Context(), logKey, 1).Err())

	back := joinAt(t, with(server.URL(), calm), b.node.Bookmark())
	assert.True(t, back.node.distrusted())
	assert.NotNil(t, back.find(kept))
	assert.False(t, a.node.distrusted())
}

func TestATierHasOneNodeAtATime(t *testing.T) {
	_, a, b := pair(t)
	_, err := a.Join(new(recorder))
	require.ErrorContains(t, err, "another cache")

	a.leave()
	b.put(entry("/", ""))
	_, err = a.Join(new(recorder))
	require.NoError(t, err)
	assert.NotNil(t, a.find(entry("/", "")))

	require.NoError(t, a.tier.Close())
	assert.Nil(t, a.find(entry("/", "")))
	assert.ErrorContains(t, a.purge(urls("/")), "closed")
}
