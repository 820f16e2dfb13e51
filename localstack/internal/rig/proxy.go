package rig

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Call is a request of a function to AWS.
type Call struct {
	Function string
	Needs    []Need
	Body     []byte
	// Kill ends the process that made the call.
	Kill func()
}

// Is reports whether the call needs that action.
func (c Call) Is(action string) bool {
	return slices.ContainsFunc(c.Needs, func(n Need) bool { return n.Action == action })
}

// Hook stands between the functions and AWS. It calls send to pass a call on, which returns the body
// of AWS's answer. A call that it does not send is refused, as by an outage.
type Hook func(call Call, send func() []byte)

// Intercept passes every call through hook until stop is called.
func (r *Rig) Intercept(hook Hook) (stop func()) {
	r.hook.Store(&hook)
	return func() { r.hook.Store(nil) }
}

// accessKey finds who signed a request. Each instance has a key of its own.
var accessKey = regexp.MustCompile(`Credential=([^/]+)/`)

// temporaryKeyPrefix starts the keys that STS gives. Here only the readers of Iceberg tables have those, and they are not functions.
const temporaryKeyPrefix = "ASIA"

// proxy is AWS as the functions see it: the emulator, behind their policies.
func (r *Rig) proxy(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return // the caller has hung up
	}
	var key string
	if match := accessKey.FindStringSubmatch(req.Header.Get("Authorization")); match != nil {
		key = match[1]
	}
	if strings.HasPrefix(key, temporaryKeyPrefix) && req.Method == http.MethodGet {
		r.forward(req, body).write(w)
		return
	}
	caller := r.instance(key)
	if caller == nil {
		refuse(w, req, "InvalidAccessKeyId")
		return
	}
	all, err := needs(r.Stack.Deployment, req, body)
	if err != nil {
		r.Audit.deny(caller.function, err.Error())
	}
	if err != nil || !r.Audit.allow(caller.function, all...) {
		refuse(w, req, "AccessDenied")
		return
	}

	var answer *reply
	send := func() []byte {
		answer = r.forward(req, body)
		return answer.body
	}
	if hook := r.hook.Load(); hook != nil {
		(*hook)(Call{Function: caller.function.Name, Needs: all, Body: body, Kill: caller.kill}, send)
	} else {
		send()
	}
	if answer == nil {
		refuse(w, req, "InjectedFault")
		return
	}
	answer.write(w)
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

func (r *reply) write(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.header)
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body)
}

// forward sends a request on to the emulator, which checks no signature.
func (r *Rig) forward(req *http.Request, body []byte) *reply {
	if invokedFunction(req) != "" {
		return r.invokeFunction(req, body)
	}
	failed := func(err error) *reply { return &reply{status: http.StatusBadGateway, body: []byte(err.Error())} }
	out, err := http.NewRequestWithContext(req.Context(), req.Method, r.Stack.Endpoint+req.RequestURI, bytes.NewReader(body))
	if err != nil {
		return failed(err)
	}
	out.Header = req.Header.Clone()
	out.Header.Del("Expect")
	response, err := r.transport.RoundTrip(out)
	if err != nil {
		return failed(err)
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return failed(err)
	}
	response.Header.Del("Connection")
	return &reply{response.StatusCode, response.Header, body}
}

// refuse answers with an error that the SDK does not retry, in the protocol of the request.
func refuse(w http.ResponseWriter, req *http.Request, code string) {
	form := `<Error><Code>CODE</Code></Error>`
	if req.Header.Get("X-Amz-Target") != "" {
		form = `{"__type": "CODE"}`
	}
	w.WriteHeader(http.StatusForbidden)
	_, _ = io.WriteString(w, strings.Replace(form, "CODE", code, 1))
}
