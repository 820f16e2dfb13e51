package lambdaevent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/aws/aws-lambda-go/events"
)

// RoundTrip makes a request that has no body of a handler from [HTTP], or of the function that runs one, as
// API Gateway would. It makes a Handler an [http.RoundTripper].
func (h Handler) RoundTrip(r *http.Request) (*http.Response, error) {
	var event events.APIGatewayV2HTTPRequest
	event.Version, event.RawPath, event.RawQueryString = "2.0", r.URL.Path, r.URL.RawQuery
	event.RequestContext.HTTP.Method, event.Headers = r.Method, map[string]string{"host": r.Host}
	for name := range r.Header {
		event.Headers[name] = r.Header.Get(name)
	}
	payload, err := json.Marshal(event)
	if err == nil {
		payload, err = h(r.Context(), payload)
	}
	if err != nil {
		return nil, err
	}
	var answer responseEvent
	if err := json.Unmarshal(payload, &answer); err != nil {
		return nil, fmt.Errorf("reading the function's answer: %w", err)
	}
	response := &http.Response{StatusCode: answer.StatusCode, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(answer.Body))}
	for name, value := range answer.Headers {
		response.Header.Set(name, value)
	}
	return response, nil
}
