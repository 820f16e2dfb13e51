package httpapi

import "github.com/sealfeed/sealfeed/shared/api"

func getSchema(c *call) (reply, error) {
	return ok(c.Engine.Schemas.Get(c.ctx, c.feed(), c.query.position("at")))
}

func setSchema(c *call, schema api.Schema) (reply, error) {
	return schemaChangeReply(c.Engine.Schemas.Set(c.ctx, c.feed(), schema))
}

func dropSchema(c *call) (reply, error) {
	return schemaChangeReply(c.Engine.Schemas.Drop(c.ctx, c.feed()))
}

func schemaChangeReply(change api.SchemaChange, err error) (reply, error) {
	return jsonReply(okOrAccepted(change.Stream == 0), change, err)
}
