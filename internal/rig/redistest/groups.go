package redistest

import (
	"context"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

const (
	masterName = "main"
	slots      = 16384
)

// Sentinel is a master, its replica, and a Sentinel. The servers and the Sentinel have different passwords.
type Sentinel struct {
	Master, Replica, Watcher *Server
}

// StartSentinel returns once the replica can take over.
func StartSentinel(t testing.TB) *Sentinel {
	t.Helper()
	const password = "data-secret"
	shared := []string{"masterauth " + password, "repl-diskless-sync-delay 0"}
	s := &Sentinel{Master: start(t, Options{Password: password, Config: shared})}
	master := strings.Replace(s.Master.Addr, ":", " ", 1)
	s.Replica = start(t, Options{Password: password, Config: append(shared, "replicaof "+master)})
	s.Replica.awaitLink()
	s.Watcher = start(t, Options{Password: "sentinel-secret", Config: []string{
		"sentinel monitor " + masterName + " " + master + " 1",
		"sentinel auth-pass " + masterName + " " + password,
		"sentinel down-after-milliseconds " + masterName + " 60000",
		"sentinel failover-timeout " + masterName + " 2000",
	}}, "--sentinel")
	s.Watcher.await("find the replica", func(ctx context.Context) bool {
		replicas := redis.NewMapStringStringSliceCmd(ctx, "sentinel", "replicas", masterName)
		return s.Watcher.Client.Process(ctx, replicas) == nil && len(replicas.Val()) == 1 && replicas.Val()[0]["master-link-status"] == "ok"
	})
	return s
}

// Arm has the Sentinel fail over after half a second of silence. Until then, it does not take a busy
// machine for a master that has failed.
func (s *Sentinel) Arm() {
	t := s.Watcher.t
	require.NoError(t, s.Watcher.Client.Do(t.Context(), "sentinel", "set", masterName, "down-after-milliseconds", 500).Err())
}

// URL is what the Redis tier needs to reach the current master.
func (s *Sentinel) URL() string {
	query := url.Values{"master": {masterName}, "sentinel_password": {s.Watcher.options.Password}}
	return (&url.URL{Scheme: "redis+sentinel", User: s.Master.user(), Host: s.Watcher.Addr, RawQuery: query.Encode()}).String()
}

// Cluster is three masters, each with a third of the slots.
type Cluster struct {
	Masters [3]*Server
}

// StartCluster returns once every master serves its slots.
func StartCluster(t testing.TB) *Cluster {
	t.Helper()
	c := new(Cluster)
	for i := range c.Masters {
		c.Masters[i] = c.startNode(t)
		require.NoError(t, c.Masters[i].Client.Do(t.Context(), "cluster", "addslotsrange", i*slots/3, (i+1)*slots/3-1).Err())
	}
	for _, s := range c.Masters {
		s.awaitCluster()
	}
	return c
}

// AddReplica starts a replica that takes over a second after its master fails.
func (c *Cluster) AddReplica(master *Server) *Server {
	t := master.t
	s, id := c.startNode(t), master.Client.ClusterMyID(t.Context()).Val()
	s.await("follow its master", func(ctx context.Context) bool { return s.Client.ClusterReplicate(ctx, id).Err() == nil })
	s.awaitLink()
	for _, voter := range c.Masters {
		voter.await("learn of the replica", func(ctx context.Context) bool {
			replicas, _ := voter.Client.Do(ctx, "cluster", "replicas", id).StringSlice()
			return len(replicas) > 0
		})
	}
	s.awaitCluster()
	return s
}

func (c *Cluster) startNode(t testing.TB) *Server {
	const password = "cluster-secret"
	bus := freePort(t)
	s := start(t, Options{Password: password, Config: []string{
		"cluster-enabled yes", "cluster-port " + bus, "cluster-node-timeout 1000", "masterauth " + password, "repl-diskless-sync-delay 0",
		"cluster-replica-validity-factor 0", // or a replica that a busy machine holds up never takes over
	}})
	host, port, _ := net.SplitHostPort(s.Addr)
	for _, earlier := range c.Masters {
		if earlier != nil {
			require.NoError(t, earlier.Client.Do(t.Context(), "cluster", "meet", host, port, bus).Err())
		}
	}
	return s
}

func (s *Server) awaitCluster() {
	s.await("join the cluster", func(ctx context.Context) bool {
		return strings.Contains(s.Client.ClusterInfo(ctx).Val(), "cluster_state:ok")
	})
}

func (s *Server) awaitLink() {
	s.await("synchronise", func(ctx context.Context) bool {
		return strings.Contains(s.Client.Info(ctx, "replication").Val(), "master_link_status:up")
	})
}

// URL is what the Redis tier needs to reach the cluster.
func (c *Cluster) URL() string {
	query := url.Values{"addr": {c.Masters[1].Addr, c.Masters[2].Addr}}
	return (&url.URL{Scheme: "redis+cluster", User: c.Masters[0].user(), Host: c.Masters[0].Addr, RawQuery: query.Encode()}).String()
}
