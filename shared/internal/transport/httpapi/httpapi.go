// Package httpapi puts the engine on HTTP. One table lists the routes. Every request passes the same
// steps (browser checks, token, query, id, memory, body) before its route's handler sees it, and every
// answer leaves through one writer.
package httpapi

import (
	"io"
	"log/slog"
	"net/http"
	"path"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/transport/auth"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// Config is what the routes are served from.
type Config struct {
	Engine    *engine.Engine
	Authority *auth.Authority
	Observer  *telemetry.Observer
	Version   string
	Backend   string

	// Open lets in every request to a loopback name with no token, and refuses all others.
	Open bool
	// Origins are the other origins whose pages may call the API.
	Origins Origins
	// Memory, if set, bounds what requests in flight may hold.
	Memory *Memory
	// Reader, if set, takes the requests for those of the polls' pages that are much work.
	Reader http.RoundTripper
	// Vendor, if set, gives the readers of Iceberg tables credentials for the bucket. Otherwise they get the files from this server.
	Vendor Vendor
	// Metrics, if set, writes the text to serve at /metrics.
	Metrics func(io.Writer)
}

// New returns the handler of one function's routes, or of all of them.
func New(config Config, function Function) http.Handler {
	served := routes()
	if config.Metrics != nil {
		served = append(served, metricsRoute)
	}
	byPath := map[string][]route{}
	for _, r := range served {
		byPath[r.Path] = append(byPath[r.Path], r)
	}

	// The mux only matches paths, since its own refusals and redirects are not problems in JSON.
	mux := http.NewServeMux()
	for pattern, choices := range byPath {
		if pattern == "/" {
			pattern = "/{$}"
		}
		mux.Handle(pattern, endpoint{&config, function, choices})
	}
	if function == All {
		mux.Handle("/"+config.Engine.Iceberg.Bucket+"/feeds/{id}/iceberg/{folder}/{file}", icebergFiles{&config})
	}
	unknown := endpoint{config: &config}
	mux.Handle("/", unknown)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p := r.URL.EscapedPath(); !strings.HasPrefix(p, "/") || p != path.Clean(p) {
			unknown.ServeHTTP(w, r)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// endpoint serves a function's routes at one path. It knows the other functions' too, so that it can say which methods the path takes.
type endpoint struct {
	config   *Config
	function Function
	routes   []route
}

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, span := e.config.Observer.Begin(r.Context())
	c := &call{Config: e.config, ctx: ctx, request: r, header: w.Header(), control: http.NewResponseController(w)}
	if c.Memory != nil {
		c.wire = share{pool: c.Memory.wire, path: r.URL.Path}
		c.work = share{pool: c.Memory.work, path: r.URL.Path}
	}
	defer c.release()

	var answer reply
	err := workgroup.Call(func() (err error) {
		answer, err = e.answer(c)
		return err
	})
	level, attrs := slog.LevelDebug, c.logAttrs() // On AWS a line for each success would be a large part of the bill.
	if err != nil {
		problem := explain(err, span.ID)
		if answer = problemReply(problem, c.header); c.isForCatalog() {
			answer = catalogProblem(problem, err)
		}
		level, attrs = slog.LevelInfo, append(attrs, slog.String("code", string(problem.Code)))
		if ctx.Err() != nil && hungUp(err) {
			attrs = append(attrs, slog.Bool("hung_up", true))
		} else if serversFault(err) {
			level, attrs = slog.LevelError, append(attrs, slog.String("error", err.Error()))
		}
	}
	if id := c.pin.ID(); err == nil && id != "" {
		c.header.Set(api.IDHeader, id)
	}
	c.header.Set("Request-Id", span.ID)
	c.header.Set("Sealfeed-Usage", span.Usage.String())
	c.send(w, answer)
	span.End(ctx, level, "request", append(attrs, slog.Int("status", answer.status))...)
}

// answer takes a request through each step. The cheap refusals come before the body is read.
func (e endpoint) answer(c *call) (reply, error) {
	if err := c.checkBrowser(); err != nil {
		return reply{}, err
	}
	if isPreflight(c.request) {
		return c.preflight()
	}
	for _, step := range []func(*call) error{e.choose, (*call).authorize, (*call).parseQuery, (*call).pinName, (*call).readBody} {
		if err := step(c); err != nil {
			return reply{}, err
		}
	}
	return c.route.handle(c)
}

func (e endpoint) choose(c *call) error {
	method := c.request.Method
	if c.isForCatalog() && method != http.MethodGet && method != http.MethodHead {
		return errCatalogWrite()
	}
	var allowed []string
	var chosen *route
	for i, r := range e.routes {
		if r.Method == method || r.Method == http.MethodGet && method == http.MethodHead {
			chosen = &e.routes[i] // A route for HEAD itself comes after the one for GET.
		}
		allowed = append(allowed, r.Method)
	}
	if chosen != nil && (e.function == All || e.function == chosen.Function) {
		c.route = chosen
		return nil
	}
	if chosen != nil || len(e.routes) == 0 {
		return api.ErrRouteNotFound.Withf("there is no route at %.200q: docs/openapi.yaml lists them", c.request.URL.Path)
	}
	c.header.Set("Allow", strings.Join(allowed, ", "))
	return api.ErrMethodNotAllowed.Withf("%s does not take %.20q: use %s", e.routes[0].Path, method, strings.Join(allowed, " or "))
}
