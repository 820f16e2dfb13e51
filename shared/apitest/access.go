package apitest

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

func (s *session) token(feeds []string, scopes ...api.Scope) api.Token {
	s.Helper()
	return must(s.client.CreateToken(s.Context(), api.TokenRequest{Name: randomName(), Feeds: feeds, Scopes: scopes}))(s)
}

func tokens(s *session) {
	made := s.token([]string{"a", "b*"}, api.ScopeRead, api.ScopeAppend)
	find := func() []api.Token {
		return slices.DeleteFunc(collect(s, s.client.Tokens(s.Context())), func(t api.Token) bool { return t.Name != made.Name })
	}
	listed := made
	listed.Token = ""
	equal(s, "the listed token", find(), []api.Token{listed})
	s.do("POST /v1/tokens", `{"name": "`+made.Name+`", "feeds": ["*"], "scopes": ["read"]}`).refused(api.ErrTokenExists)
	for body, word := range map[string]string{
		`{"name": "a b", "feeds": ["*"], "scopes": ["read"]}`:            "name",
		`{"name": "t", "scopes": ["read"]}`:                              "feeds",
		`{"name": "t", "feeds": ["a*b"], "scopes": ["read"]}`:            "a*b",
		`{"name": "t", "feeds": ["*"], "scopes": []}`:                    "scopes",
		`{"name": "t", "feeds": ["*"], "scopes": ["write"]}`:             "write",
		`{"name": "t", "feeds": ["*"], "scopes": ["read"], "ttl_s": -1}`: "ttl_s",
	} {
		s.do("POST /v1/tokens", body).refused(api.ErrInvalidRequest, word)
	}
	s.ok(s.client.DeleteToken(s.Context(), made.Name))
	equal(s, "the deleted token", find(), nil)
	s.do("DELETE /v1/tokens/"+made.Name, "").refused(api.ErrTokenNotFound)
}

// sample returns a request for a route that is good enough to reach the check of its feeds.
func sample(route, feed, name string) (request, body string) {
	request = strings.NewReplacer("{feed}", feed, "{name}", name, "{stream}", "1", "{offset}", "0", "{id}", "m").Replace(route)
	switch route {
	case "GET /v1/merge":
		request += "?left=" + feed + "&right=" + feed + "@0"
	case "POST /v1/merge":
		body = fmt.Sprintf(`{"left": %q, "right": "%[1]s@0"}`, feed)
	case "POST /v1/feeds/{feed}/fork":
		body = fmt.Sprintf(`{"name": "%s-fork"}`, feed)
	case "POST /v1/feeds/{feed}/revert":
		body = `{"to": 0, "dry_run": true}`
	case "PUT /v1/sources/{id}":
		request += feed
		body = fmt.Sprintf(`{"revision": 1, "name": "db", "activity": "ended", "feeds": [{"name": %q, "id": "x", "revision": 1}]}`, feed)
	case "PUT /v1/subscriptions/{name}":
		request += "?feed=" + feed
	case "POST /v1/subscriptions/{name}/advance":
		body = `{"end": 0}`
	case "POST /v1/subscriptions/{name}/seek":
		body = `{"to": 0}`
	case "POST /v1/subscriptions/{name}/ack":
		body = `{"offsets": [0]}`
	}
	return request, body
}

// accessToEveryRoute takes the routes and their scopes from the OpenAPI file, so none can be forgotten.
func accessToEveryRoute(s *session) {
	f, subscription := s.exampleFeed(), randomName()
	s.do("PUT /v1/subscriptions/"+subscription+"?feed="+f.Name(), "").is(http.StatusCreated)
	mine, all := []string{f.Name() + "*"}, []string{"*"}
	expired := must(s.client.CreateToken(s.Context(),
		api.TokenRequest{Name: randomName(), Feeds: all, Scopes: []api.Scope{api.ScopeAdmin}, TTLS: 1}))(s)
	revoked, elsewhere := s.token(all, api.ScopeAdmin), s.token([]string{f.Name() + "x", f.Name()[:6]}, api.ScopeAdmin)
	s.ok(s.client.DeleteToken(s.Context(), revoked.Name))
	with := map[api.Scope]string{}
	for _, scope := range []api.Scope{api.ScopeRead, api.ScopeAppend, api.ScopeConsume, api.ScopeAdmin} {
		with[scope] = s.token(mine, scope).Token
	}
	s.eventually("the token expires", func() bool { return s.as(expired.Token).get("/v1/info").status == http.StatusUnauthorized })

	// In reverse order the deletions come last, and the subscription's before the feed's.
	for _, route := range slices.Backward(slices.Sorted(maps.Keys(s.spec.operations))) {
		if _, path, _ := strings.Cut(route, " "); isCatalog(path) {
			continue // Its refusals have another form: see accessToTheCatalog.
		}
		needs := fmt.Sprint(s.spec.operations[route].Extensions["x-scope"])
		if s.spec.operations[route].Extensions["x-also-scope"] != nil {
			needs = string(api.ScopeAdmin) // No other of these tokens has two scopes.
		}
		request, body := sample(route, f.Name(), subscription)
		if needs == "none" {
			s.as("").do(request, body).is(http.StatusOK)
			continue
		}
		for _, token := range []string{"", "wrong", with[api.ScopeAdmin] + "x", expired.Token, revoked.Token} {
			answer := s.as(token).do(request, body)
			answer.refused(api.ErrUnauthorized)
			equal(s, "a challenge comes with it", answer.header.Get("WWW-Authenticate") != "", true)
		}

		shownTo, isList := map[string]string{"GET /v1/feeds": "read", "GET /v1/subscriptions": "consume"}[route]
		if isList {
			needs = shownTo
		}
		keptOut := func(token string) {
			if answer := s.as(token).do(request, body); !isList {
				answer.refused(api.ErrForbidden)
			} else if strings.Contains(answer.is(http.StatusOK).body, f.Name()) {
				s.Errorf("%s shows what the token may not see: %s", route, answer.body)
			}
		}
		if needs != "any" {
			keptOut(elsewhere.Token)
		}
		var admitted []string
		for scope, token := range with {
			if needs == "any" || needs == string(scope) || needs != "root" && scope == api.ScopeAdmin {
				admitted = append(admitted, token)
			} else {
				keptOut(token)
			}
		}
		for _, token := range admitted {
			answer := s.as(token).do(request, body)
			if answer.status == http.StatusUnauthorized || answer.status == http.StatusForbidden ||
				isList && !strings.Contains(answer.body, f.Name()) {
				s.Errorf("%s gave %d %.300s to a token that has %s", route, answer.status, answer.body, needs)
			}
		}
	}
}

func accessToEveryFeed(s *session) {
	secret := s.exampleFeed()
	mine := secret.fork("")
	admin := s.as(s.token([]string{mine.Name()}, api.ScopeAdmin).Token)
	admin.do("POST "+mine.path+"/fork", `{"name": "`+randomName()+`"}`).refused(api.ErrForbidden)
	admin.do("POST "+secret.path+"/fork", `{"name": "`+mine.Name()+`"}`).refused(api.ErrForbidden)
	for denied := range 3 {
		tips := []any{mine.Name(), mine.Name() + "@2", mine.Name() + "@1"}
		tips[denied] = secret.Name() + "@1"
		admin.get(fmt.Sprintf("/v1/merge?left=%s&right=%s&base=%s", tips...)).refused(api.ErrForbidden, secret.Name())
		admin.do("POST /v1/merge", fmt.Sprintf(`{"left": %q, "right": %q, "base": %q}`, tips...)).refused(api.ErrForbidden, secret.Name())
	}

	f := s.newFeed(neverSeals)
	producer := s.as(s.token([]string{f.Name()}, api.ScopeAppend).Token)
	stream := fmt.Sprint(f.path, "/streams/", into[api.Stream](producer.do("POST "+f.path+"/streams", ""), http.StatusCreated).Stream)
	producer.do("DELETE "+stream+"?force=true", "").refused(api.ErrForbidden, "admin")
	s.do("DELETE "+stream+"?force=true", "").is(http.StatusNoContent)
}

func serverInfo(s *session) {
	s.ok(s.as("").client.Ping(s.Context()))
	info := must(s.client.Info(s.Context()))(s)
	if info.Version == "" || info.Backend == "" || info.FormatVersion < 1 || len(info.Capabilities) == 0 ||
		info.Limits.PayloadBytes != api.MaxPayloadBytes || info.Limits.RangeRecords < 20_000_000 {
		s.Errorf("the server describes itself as %+v", info)
	}
	equal(s, "the root token's access", info.Access, nil)
	access := api.Access{Feeds: []string{"eu.*"}, Scopes: []api.Scope{api.ScopeAppend}}
	equal(s, "a scoped token's access", must(s.as(s.token(access.Feeds, api.ScopeAppend).Token).client.Info(s.Context()))(s).Access, &access)

	f := s.newFeed(neverSeals)
	large := fmt.Sprintf(`{"records": [{"value": %q}]}`, strings.Repeat("v", 100<<10)) // No backend keeps that in its table.
	first, second := s.do("POST "+f.path+"/records", oneRecord), s.do("POST "+f.path+"/records", large)
	equal(s, "two requests share an id", first.header.Get("Request-Id") == second.header.Get("Request-Id"), false)
	if usage := second.header.Get("Sealfeed-Usage"); !strings.HasPrefix(usage, "blob_get=0, blob_put=1, ") {
		s.Errorf("an append used %s", usage)
	}
}
