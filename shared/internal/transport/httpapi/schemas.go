package httpapi

import "github.com/sealfeed/sealfeed/shared/api"

func getSchema(c *call) (reply, error) {
	at := c.query.position("at")
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	return ok(c.Engine.Schemas.Get(c.ctx, c.feed(), at))
}

func setSchema(c *call) (reply, error) {
	var schema api.Schema
	if err := c.decode(&schema); err != nil {
		return reply{}, err
	}
	return schemaChangeReply(c.Engine.Schemas.Set(c.ctx, c.feed(), schema))
}

func dropSchema(c *call) (reply, error) {
	return schemaChangeReply(c.Engine.Schemas.Drop(c.ctx, c.feed()))
}

func schemaChangeReply(change api.SchemaChange, err error) (reply, error) {
	if err != nil {
		return reply{}, err
	}
	return jsonReply(okOrAccepted(change.Stream == 0), change)
}
