package rig

import (
	"net/http"
	"regexp"
)

var invokePath = regexp.MustCompile(`^/2015-03-31/functions/([^/]+)/invocations$`)

// invokedFunction returns the name of the function that a request invokes, or "".
func invokedFunction(req *http.Request) string {
	if match := invokePath.FindStringSubmatch(req.URL.Path); match != nil {
		return match[1]
	}
	return ""
}

// invokeFunction stands in for Lambda's Invoke, which the emulator of the storage cannot do.
func (r *Rig) invokeFunction(req *http.Request, event []byte) *reply {
	for _, f := range r.Stack.Functions {
		if f.ID == invokedFunction(req) {
			answer, err := r.Invoke(req.Context(), f.Name, event)
			if err != nil {
				return &reply{status: http.StatusOK, header: http.Header{"X-Amz-Function-Error": {"Unhandled"}}, body: []byte(err.Error())}
			}
			return &reply{status: http.StatusOK, body: answer}
		}
		if f.FunctionName == invokedFunction(req) && req.Header.Get("X-Amz-Invocation-Type") == "Event" {
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.running.Err() == nil {
				r.invocations.Go(func() { _, _ = r.Invoke(r.running, f.Name, event) }) // Nobody gets its answer.
			}
			return &reply{status: http.StatusAccepted}
		}
	}
	return &reply{status: http.StatusNotFound}
}
