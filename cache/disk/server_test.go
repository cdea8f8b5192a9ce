package disk

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/cache"
)

const (
	serverEnv  = "HOTSET_DISK_TEST_SERVER"
	memorySize = 2 << 20 // so a body above 256 KiB streams to the disk
)

func TestMain(m *testing.M) {
	if settings := os.Getenv(serverEnv); settings != "" {
		if err := serve(settings); err != nil {
			log.Fatal(err)
		}
		return
	}
	os.Exit(m.Run())
}

// serve is the child process. It prints its address, and closes in good order when its input ends.
func serve(settings string) error {
	var config Config
	if err := json.Unmarshal([]byte(settings), &config); err != nil {
		return err
	}
	timing := quick
	timing.Tick = usualTiming.Tick
	d, err := open(config, timing, nil)
	if err != nil {
		return err
	}
	defer d.Close()
	c, err := cache.New(cache.Config{MaxSize: memorySize, Tiers: []cache.Tier{d}})
	if err != nil {
		return err
	}
	defer c.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	go func() { _ = http.Serve(listener, site(c)) }()
	fmt.Println(listener.Addr())
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func site(c *cache.Cache) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/{group}/{size}/{name}", c.Middleware(http.HandlerFunc(origin)))
	mux.HandleFunc("/stats", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(c.Stats().Tiers[0]) })
	mux.HandleFunc("/purge", func(w http.ResponseWriter, r *http.Request) {
		var selection cache.Selection
		err := json.NewDecoder(r.Body).Decode(&selection)
		if err == nil {
			_, err = c.Purge(selection)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	return mux
}

// origin makes a new body each time, which follows from its path and the time in its ETag.
func origin(w http.ResponseWriter, r *http.Request) {
	size, _ := strconv.Atoi(r.PathValue("size"))
	made := fmt.Sprint(time.Now().UnixNano())
	h := w.Header()
	h.Set("Cache-Control", "max-age=3600")
	h.Set("Content-Type", "application/octet-stream")
	h.Set("Surrogate-Key", r.PathValue("group"))
	h.Set("Etag", `"`+made+`"`)
	if size%2 == 0 {
		h.Set("Content-Length", r.PathValue("size"))
	}
	w.Write(bodyOf(r.URL.Path+made, size))
}

// server is a cache with a disk tier, in a process of its own.
type server struct {
	t      testing.TB
	cmd    *exec.Cmd
	input  io.Closer
	url    string
	client *http.Client
}

func serverCommand(t testing.TB, config Config) *exec.Cmd {
	settings, err := json.Marshal(config)
	require.NoError(t, err)
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), serverEnv+"="+string(settings), "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	return cmd
}

func startServer(t testing.TB, config Config) *server {
	s := &server{t: t, cmd: serverCommand(t, config)}
	s.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 8}, Timeout: time.Minute}
	s.cmd.Stderr = os.Stderr
	var err error
	s.input, err = s.cmd.StdinPipe()
	require.NoError(t, err)
	output, err := s.cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, s.cmd.Start())
	t.Cleanup(s.kill)
	address, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	s.url = "http://" + strings.TrimSpace(address)
	return s
}

func (s *server) kill() {
	if s.cmd.ProcessState == nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
		s.client.CloseIdleConnections()
		require.NotContains(s.t, []int{2, 66}, s.cmd.ProcessState.ExitCode(), "the server panicked or raced")
	}
}

func (s *server) stop() {
	require.NoError(s.t, s.input.Close())
	require.NoError(s.t, s.cmd.Wait())
}

// answer is a response that arrived whole.
type answer struct {
	made             int64
	right, hit, disk bool
}

func (s *server) do(method, path string, body []byte) (*http.Response, []byte, error) {
	request, err := http.NewRequest(method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	request.Host = host
	response, err := s.client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	return response, body, err
}

func (s *server) get(path string) (answer, error) {
	response, body, err := s.do(http.MethodGet, path, nil)
	if err != nil {
		return answer{}, err
	}
	made, status := strings.Trim(response.Header.Get("Etag"), `"`), response.Header.Get("Cache-Status")
	size, _ := strconv.Atoi(strings.Split(path, "/")[2])
	a := answer{right: bytes.Equal(body, bodyOf(path+made, size)), hit: strings.Contains(status, "; hit"), disk: strings.Contains(status, "detail=disk")}
	a.made, _ = strconv.ParseInt(made, 10, 64)
	return a, nil
}

// pass requests each path once, and returns the share of hits.
func (s *server) pass(paths []string) float64 {
	hits := 0
	for _, path := range paths {
		a, err := s.get(path)
		require.NoError(s.t, err)
		require.True(s.t, a.right, path)
		if a.hit {
			hits++
		}
	}
	return float64(hits) / float64(len(paths))
}

func (s *server) purge(selection cache.Selection) (acknowledged bool) {
	body, _ := json.Marshal(selection)
	response, _, err := s.do(http.MethodPost, "/purge", body)
	return err == nil && response.StatusCode == http.StatusOK
}

func (s *server) stats() (stats cache.TierStats) {
	_, body, err := s.do(http.MethodGet, "/stats", nil)
	require.NoError(s.t, err)
	require.NoError(s.t, json.Unmarshal(body, &stats))
	return stats
}

func pathsOf(group string, count, size int) (paths []string) {
	for i := range count {
		paths = append(paths, fmt.Sprintf("/%s/%d/%d", group, size, i))
	}
	return paths
}
