package httpapi

import (
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/verify"
)

func trim(c *call) (reply, error) {
	through, err := c.through()
	if err != nil {
		return reply{}, err
	}
	if err := c.Engine.Compactor.Trim(c.ctx, c.feed(), through); err != nil {
		return reply{}, err
	}
	return c.feedReply(http.StatusOK, c.feed())
}

func compact(c *call) (reply, error) {
	through, err := c.through()
	if err != nil {
		return reply{}, err
	}
	done, err := c.Engine.Compactor.Compact(c.ctx, c.feed(), through)
	if err != nil {
		return reply{}, err
	}
	return c.feedReply(okOrAccepted(done), c.feed())
}

// through has no default, since records are about to be removed.
func (c *call) through() (api.Position, error) {
	var req api.ThroughRequest
	if err := c.decode(&req); err != nil {
		return "", err
	}
	if req.Through == "" {
		return "", api.ErrInvalidRequest.Withf(`through is missing: name the last commit to take out of the log, as in {"through": 42}`)
	}
	return req.Through, nil
}

func maintain(c *call) (reply, error) {
	done, err := c.Engine.Compactor.Maintain(c.ctx, c.feed())
	if err != nil {
		return reply{}, err
	}
	return c.feedReply(okOrAccepted(done), c.feed())
}

func verifyFeed(c *call) (reply, error) {
	return ok(verify.Step(c.ctx, c.Engine.Store, c.feed(), c.query.text("after")))
}
