package rig

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/sealfeed/sealfeed/localstack/internal/template"
)

// The fixed limits of an HTTP API.
const (
	gatewayTimeout   = 30 * time.Second
	gatewayHeadBytes = 10_240
	gatewayBodyBytes = 10 << 20
)

// gateway is API Gateway, with the habits that a function must allow for: it decodes the path, joins
// repeats with commas, and passes text bodies as strings, which mangles any that is not UTF-8.
type gateway struct {
	functions []*template.Function
	invoke    func(ctx context.Context, function string, event []byte) ([]byte, error)
	samLocal  *SAMLocal // if set, its habits replace API Gateway's
}

func (g gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	function, routeKey := g.route(r)
	if function == "" {
		gatewayError(w, http.StatusNotFound)
		return
	}
	event, status := g.requestEvent(r, routeKey)
	if status != http.StatusOK {
		gatewayError(w, status)
		return
	}
	// A function runs on though its caller hangs up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), gatewayTimeout)
	defer cancel()
	payload, err := g.invoke(ctx, function, event)
	switch {
	case errors.Is(err, errEventTooLarge):
		gatewayError(w, http.StatusRequestEntityTooLarge)
	case ctx.Err() != nil:
		gatewayError(w, http.StatusServiceUnavailable)
	case err != nil || g.writeAnswer(w, payload) != nil:
		gatewayError(w, http.StatusInternalServerError)
	}
}

// route takes the first route that matches, as no two of the template's overlap, or else $default.
func (g gateway) route(r *http.Request) (function, routeKey string) {
	for _, f := range g.functions {
		for _, route := range f.Routes {
			if route == (template.Route{}) {
				function = f.Name
			} else if route.Method == r.Method && matches(route.Path, r.URL.Path) {
				return f.Name, route.Method + " " + route.Path
			}
		}
	}
	return function, "$default"
}

func matches(pattern, path string) bool {
	want, got := strings.Split(pattern, "/"), strings.Split(path, "/")
	if len(want) != len(got) {
		return false
	}
	for i := range want {
		if want[i] != got[i] && !strings.HasPrefix(want[i], "{") {
			return false
		}
	}
	return true
}

// requestEvent gives the event for a request, or the status with which the gateway refuses it.
func (g gateway) requestEvent(r *http.Request, routeKey string) ([]byte, int) {
	event := events.APIGatewayV2HTTPRequest{
		Version: "2.0", RouteKey: routeKey, RawPath: r.URL.Path, RawQueryString: r.URL.RawQuery,
		Headers: map[string]string{"host": r.Host}, QueryStringParameters: map[string]string{},
		RequestContext: events.APIGatewayV2HTTPRequestContext{
			RouteKey: routeKey, Stage: "$default", RequestID: rand.Text()[:15] + "=", DomainName: r.Host,
			HTTP: events.APIGatewayV2HTTPRequestContextHTTPDescription{Method: r.Method, Path: r.URL.Path, Protocol: r.Proto, SourceIP: "127.0.0.1"},
		},
	}
	head := len(r.Method) + len(r.RequestURI)
	for name, values := range r.Header {
		value := strings.Join(values, ",")
		event.Headers[strings.ToLower(name)] = value
		head += len(name) + len(value)
	}
	if head > gatewayHeadBytes {
		return nil, http.StatusRequestHeaderFieldsTooLarge
	}
	for name, values := range r.URL.Query() {
		event.QueryStringParameters[name] = strings.Join(values, ",")
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, gatewayBodyBytes+1))
	if err != nil {
		return nil, http.StatusBadRequest
	}
	if len(body) > gatewayBodyBytes {
		return nil, http.StatusRequestEntityTooLarge
	}
	kind := r.Header.Get("Content-Type")
	asText := len(body) == 0 || strings.HasPrefix(kind, "text/") || strings.HasPrefix(kind, "application/json")
	if g.samLocal != nil {
		asText = !g.samLocal.isBinary(kind)
		if asText && !utf8.Valid(body) {
			return nil, http.StatusBadGateway
		}
	}
	if asText {
		event.Body = string(body)
	} else {
		event.Body, event.IsBase64Encoded = base64.StdEncoding.EncodeToString(body), true
	}
	var payload bytes.Buffer
	encoder := json.NewEncoder(&payload)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(event); err != nil {
		return nil, http.StatusInternalServerError
	}
	return payload.Bytes(), http.StatusOK
}

func (g gateway) writeAnswer(w http.ResponseWriter, payload []byte) error {
	var answer events.APIGatewayV2HTTPResponse
	err := json.Unmarshal(payload, &answer)
	body := []byte(answer.Body)
	if err == nil && answer.IsBase64Encoded {
		body, err = base64.StdEncoding.DecodeString(answer.Body)
	}
	if g.samLocal != nil && answer.IsBase64Encoded && len(body) == 0 {
		return errors.New("there is no body to decode")
	}
	if err != nil || answer.StatusCode == 0 {
		return errors.New("malformed answer")
	}
	for name, value := range answer.Headers {
		w.Header().Set(name, value)
	}
	w.WriteHeader(answer.StatusCode)
	_, _ = w.Write(body)
	return nil
}

func gatewayError(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"message":%q}`, http.StatusText(status))
}

// Gateway puts a handler that runs in this process behind the gateway, for every route.
func Gateway(handler lambda.Handler) http.Handler { return gatewayTo(handler, nil) }

func gatewayTo(handler lambda.Handler, samLocal *SAMLocal) gateway {
	return gateway{
		samLocal:  samLocal,
		functions: []*template.Function{{Name: "all", Routes: []template.Route{{}}}},
		invoke:    func(ctx context.Context, _ string, event []byte) ([]byte, error) { return handler.Invoke(ctx, event) },
	}
}
