package httpapi

import "github.com/sealfeed/sealfeed/shared/api"

// handler answers a call that has passed the steps which all routes share.
type handler func(*call) (reply, error)

// decoded gives a handler the request's JSON body.
func decoded[T any](handle func(*call, T) (reply, error)) handler {
	return func(c *call) (reply, error) {
		var body T
		if err := c.decode(&body); err != nil {
			return reply{}, err
		}
		return handle(c, body)
	}
}

// paged gives a handler the page of a list that the query asks for.
func paged(handle func(*call, api.ListQuery) (reply, error)) handler {
	return func(c *call) (reply, error) {
		q := c.query.list()
		if c.query.err != nil {
			return reply{}, c.query.err
		}
		return handle(c, q)
	}
}

// onStream gives a handler the stream that the path names.
func onStream(handle func(*call, api.StreamNum) (reply, error)) handler {
	return func(c *call) (reply, error) {
		n := c.stream()
		if c.query.err != nil {
			return reply{}, c.query.err
		}
		return handle(c, n)
	}
}
