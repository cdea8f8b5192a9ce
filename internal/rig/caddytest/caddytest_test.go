package caddytest_test

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/internal/rig/caddytest"
)

func TestCaddyLoadsReloadsAndStops(t *testing.T) {
	site := fmt.Sprintf("127.0.0.1:%d", caddytest.FreePort(t))
	var admin string

	t.Run("running", func(t *testing.T) {
		c := caddytest.Start(t, "http://"+site+" {\nrespond first\n}")
		admin = strings.TrimPrefix(c.AdminURL, "http://")
		assert.Contains(t, string(c.AdminGet("/config/")), `"listen":["`+site+`"]`)

		require.NoError(t, c.Load("{\nshutdown_delay 1ms\n}\nhttp://"+site+" {\nrespond second\n}"))
		assert.Contains(t, string(c.AdminGet("/config/")), "second")

		assert.ErrorContains(t, c.Load("http://"+site+" {\nnonsense\n}"), "nonsense")
	})

	for _, addr := range []string{site, admin} {
		assert.Eventually(t, func() bool {
			conn, err := net.Dial("tcp", addr)
			if err == nil {
				conn.Close()
			}
			return err != nil
		}, 5*time.Second, time.Millisecond, "%s is still open", addr)
	}
}
