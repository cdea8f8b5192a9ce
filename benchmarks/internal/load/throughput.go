package load

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"

	"github.com/hotset/hotset/benchmarks/internal/site"
)

const (
	kib = 1 << 10
	mib = 1 << 20

	defaultSize = 256 * mib
	smallSize   = 16 * mib
)

func hit(name string, size int) workload {
	return workload{name: name, kind: site.Public, size: size, status: "; hit"}
}

func hits(l *lab) (section, error) {
	return l.race(race{
		contenders: []contender{
			caddy(fixedCaddy, stack{handler: "fixed"}), caddy(inCaddy, stack{maxSize: defaultSize}),
			varnish(defaultSize), nginx(defaultSize),
			netHTTP(onNetHTTP, stack{maxSize: defaultSize}), netHTTP(fixedNetHTTP, stack{handler: "fixed"}),
		},
		workloads: []workload{hit("1 KiB", kib), hit("16 KiB", 16*kib), hit("256 KiB", 256*kib)},
		goals: []goal{
			{inCaddy, fixedCaddy, []float64{0.92, 0.92, 0.92}},
			{onNetHTTP, fixedNetHTTP, []float64{0.92, 0.92, 0.92}},
			{inCaddy, varnishName, []float64{0.85, 0.55, 0.75}},
			{onNetHTTP, varnishName, []float64{1, 1, 0.9}},
			{inCaddy, nginxName, []float64{0, 0, 0}},
			{onNetHTTP, nginxName, []float64{1, 0, 0}},
		},
	})
}

// againstProxy has a small store, so that misses soon pay for evictions too.
func againstProxy(l *lab, w workload, least float64) (section, error) {
	const caddyAlone, netHTTPAlone = "reverse_proxy alone", "httputil.ReverseProxy alone"
	w.size, w.fetched = 4*kib, true
	return l.race(race{
		contenders: []contender{
			caddy(caddyAlone, stack{}), caddy(inCaddy, stack{maxSize: smallSize}),
			netHTTP(netHTTPAlone, stack{}), netHTTP(onNetHTTP, stack{maxSize: smallSize}),
		},
		workloads: []workload{w},
		goals:     []goal{{inCaddy, caddyAlone, []float64{least}}, {onNetHTTP, netHTTPAlone, []float64{0}}},
	})
}

func misses(l *lab) (section, error) {
	return againstProxy(l, workload{name: "stored misses", kind: site.Public, unique: true, status: "; stored"}, 0.8)
}

func uncacheable(l *lab) (section, error) {
	return againstProxy(l, workload{name: "uncacheable", kind: site.Private, status: "detail=private"}, 0.9)
}

func compress(l *lab) (section, error) {
	const with, without, encode = "with compress", "encode alone", "encode zstd gzip"
	page := func(coding string) workload {
		return workload{name: coding, kind: site.Page, size: site.PageSize, coding: coding, status: "; hit"}
	}
	return l.race(race{
		contenders: []contender{
			caddy(without, stack{maxSize: defaultSize, site: encode}),
			caddy(with, stack{maxSize: defaultSize, site: encode, rules: "compress zstd gzip"}),
		},
		workloads: []workload{page("zstd"), page("gzip")},
		goals:     []goal{{with, without, []float64{5, 5}}},
	})
}

func disk(l *lab) (section, error) {
	const ours, files = "hotset from disk", "file_server"
	workloads := []workload{hit("256 KiB", 256*kib), hit("16 MiB", 16*mib)}
	root := filepath.Join(l.dir, "files")
	for i, w := range workloads {
		workloads[i].status = "detail=disk"
		path, block := filepath.Join(root, site.Path(w.kind, w.size)), site.Block(w.kind)
		body := bytes.Repeat(block, w.size/len(block)+1)[:w.size]
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, body, 0o644)); err != nil {
			return section{}, err
		}
	}
	return l.race(race{
		contenders: []contender{
			caddy(files, stack{handler: "file_server", site: "root * `" + root + "`"}),
			caddy(ours, stack{maxSize: defaultSize, store: "max_object 64KiB\ndisk ./cache 1GiB"}),
			nginx(1024 * mib),
		},
		workloads: workloads,
		goals:     []goal{{ours, files, []float64{0.8, 0.8}}, {ours, nginxName, []float64{0, 0}}},
	})
}

func withRedis(l *lab) (section, error) {
	const with, without = "with redis", "without"
	started, err := l.start(redis())
	if len(started) == 0 {
		return section{}, err
	}
	return l.race(race{
		contenders: []contender{
			caddy(without, stack{maxSize: defaultSize}),
			caddy(with, stack{maxSize: defaultSize, store: "redis redis://" + started[0].address + "/0"}),
		},
		workloads: []workload{hit("1 KiB", kib)},
		goals:     []goal{{with, without, []float64{0.97}}},
	})
}
