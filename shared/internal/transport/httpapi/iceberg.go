package httpapi

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg"
)

func getIceberg(c *call) (reply, error) { return ok(c.Engine.Iceberg.Describe(c.ctx, c.feed())) }

func refreshIceberg(c *call, req api.RefreshRequest) (reply, error) {
	table, err := c.Engine.Iceberg.Refresh(c.ctx, c.feed(), req.Commit)
	return jsonReply(okOrAccepted(table.Wanted == 0), table, err)
}

// The rest of this file is the read-only part of Iceberg's REST catalog, which has its own shapes for answers and errors.

const icebergRoot = "/iceberg"

func (c *call) isForCatalog() bool { return strings.HasPrefix(c.request.URL.Path, icebergRoot+"/") }

var errNoNamespace = errors.New("no such namespace")

func errCatalogWrite() error {
	return api.ErrMethodNotAllowed.Withf("this catalog is read-only: write to the feed, and its table follows")
}

func catalogProblem(problem *api.Error, cause error) reply {
	status, kind := problem.Status, "ServiceFailureException"
	switch {
	case errors.Is(cause, errNoNamespace):
		kind = "NoSuchNamespaceException"
	case problem.Code == api.ErrFeedNotFound:
		kind = "NoSuchTableException"
	case problem.Code == api.ErrMethodNotAllowed || problem.Code == api.ErrRouteNotFound:
		status, kind = http.StatusNotAcceptable, "UnsupportedOperationException"
	case status == http.StatusUnauthorized:
		kind = "NotAuthorizedException"
	case status == http.StatusForbidden:
		kind = "ForbiddenException"
	case status == http.StatusBadRequest:
		kind = "BadRequestException"
	}
	type model struct {
		Message string `json:"message"`
		Type    string `json:"type"`
		Code    int    `json:"code"`
	}
	answer, _ := jsonReply(status, map[string]model{"error": {problem.Detail, kind, status}}, nil) // It holds only numbers and strings.
	return answer
}

func getCatalogConfig(*call) (reply, error) {
	const namespace = "/v1/{prefix}/namespaces/{namespace}"
	return ok(struct {
		Defaults  struct{} `json:"defaults"`
		Overrides struct{} `json:"overrides"`
		Endpoints []string `json:"endpoints"`
	}{Endpoints: []string{
		"GET /v1/{prefix}/namespaces", "GET " + namespace, "HEAD " + namespace,
		"GET " + namespace + "/tables", "GET " + namespace + "/tables/{table}", "HEAD " + namespace + "/tables/{table}",
	}}, nil)
}

// dotted turns a namespace as a URL has it, with a unit separator between its levels, into a part of a feed's name.
func dotted(namespace string) string { return strings.ReplaceAll(namespace, "\x1f", ".") }

// namespaces returns all that the token may see, and refuses one that is not among them, unless that is empty.
func (c *call) namespaces(asked string) ([]string, error) {
	all, err := c.Engine.Iceberg.Namespaces(c.ctx, c.allows(api.ScopeRead))
	if err == nil && asked != "" && !slices.ContainsFunc(all, func(name string) bool { return strings.EqualFold(name, asked) }) {
		err = errors.Join(errNoNamespace, api.ErrFeedNotFound.Withf("there is no namespace %.200q with a table that this token may read", asked))
	}
	return all, err
}

func listNamespaces(c *call) (reply, error) {
	parent := dotted(c.query.text("parent"))
	all, err := c.namespaces(parent)
	var children [][]string
	for _, name := range all {
		if levels := strings.Split(name, "."); strings.EqualFold(strings.Join(levels[:len(levels)-1], "."), parent) {
			children = append(children, levels)
		}
	}
	return ok(map[string][][]string{"namespaces": children}, err)
}

func (c *call) namespace() string { return dotted(c.request.PathValue("namespace")) }

func getNamespace(c *call) (reply, error) {
	_, err := c.namespaces(c.namespace())
	return ok(struct {
		Namespace  []string `json:"namespace"`
		Properties struct{} `json:"properties"`
	}{Namespace: strings.Split(c.namespace(), ".")}, err)
}

func headNamespace(c *call) (reply, error) {
	_, err := c.namespaces(c.namespace())
	return noContent(err)
}

func listTables(c *call) (reply, error) {
	type identifier struct {
		Namespace []string `json:"namespace"`
		Name      string   `json:"name"`
	}
	names, err := c.Engine.Iceberg.List(c.ctx, c.namespace(), c.allows(api.ScopeRead))
	if err == nil && len(names) == 0 {
		_, err = c.namespaces(c.namespace())
	}
	var identifiers []identifier
	for _, name := range names {
		identifiers = append(identifiers, identifier{strings.Split(name.Namespace, "."), name.Table})
	}
	return ok(map[string][]identifier{"identifiers": identifiers}, err)
}

func (c *call) findTable() (iceberg.Table, error) {
	name := api.IcebergName{Namespace: c.namespace(), Table: c.request.PathValue("table")}
	return c.Engine.Iceberg.Find(c.ctx, name, c.allows(api.ScopeRead))
}

func headTable(c *call) (reply, error) {
	_, err := c.findTable()
	return noContent(err)
}

// Credentials let a reader get the files of one table from S3, or from something that acts as it does.
type Credentials struct {
	KeyID, Secret, Token string
	Expires              time.Time
	Region               string
	Endpoint             string // empty for S3 itself
}

// A Vendor returns credentials for the objects under a prefix, for the reader with that name.
type Vendor func(ctx context.Context, prefix, reader string) (Credentials, error)

func loadTable(c *call) (reply, error) {
	table, err := c.findTable()
	if err != nil {
		return reply{}, err
	}
	metadata, err := c.Engine.Iceberg.Metadata(c.ctx, table.Published.Metadata)
	if err != nil {
		return reply{}, err
	}
	keys, err := c.credentials(table)
	config := map[string]string{
		"s3.access-key-id": keys.KeyID, "s3.secret-access-key": keys.Secret, "s3.session-token": keys.Token,
		"s3.session-token-expires-at-ms": strconv.FormatInt(keys.Expires.UnixMilli(), 10), "s3.region": keys.Region, "client.region": keys.Region,
	}
	if keys.Endpoint != "" {
		config["s3.endpoint"], config["s3.path-style-access"] = keys.Endpoint, "true"
	}
	return ok(struct {
		Location string            `json:"metadata-location"`
		Metadata jsontext.Value    `json:"metadata"`
		Config   map[string]string `json:"config"`
	}{c.Engine.Iceberg.Location(table.Published.Metadata), metadata, config}, err)
}

func (c *call) credentials(table iceberg.Table) (Credentials, error) {
	if c.Vendor != nil {
		return c.Vendor(c.ctx, table.Feed.ID.IcebergPrefix(), c.caller().Name)
	}
	// A reader signs its requests with the two keys, but only the token is checked.
	keys := Credentials{KeyID: "sealfeed", Secret: "unused", Region: "us-east-1", Endpoint: "http://" + c.request.Host}
	if c.request.TLS != nil || c.request.Header.Get("X-Forwarded-Proto") == "https" {
		keys.Endpoint = "https://" + c.request.Host
	}
	keys.Token, keys.Expires = c.Engine.Iceberg.Ticket(table)
	return keys, nil
}
