package httpapi

import (
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/transaction"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

// transact checks the scopes itself, since which it needs depends on the body.
func transact(c *call) (_ reply, err error) {
	req := transaction.Request{Seal: c.query.flag("seal", false)}
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	if req.Key, err = c.idempotencyKey(); err != nil {
		return reply{}, err
	}
	if req.Transaction, err = c.transaction(); err != nil {
		return reply{}, err
	}
	for _, a := range req.Appends {
		if err := c.grant.Require(api.ScopeAppend, a.Feed); err != nil {
			return reply{}, err
		}
	}
	if req.Advance != nil {
		if err := c.grant.Require(api.ScopeConsume); err != nil {
			return reply{}, err
		}
		req.Allow = c.subscriptionRef(req.Advance.Subscription, api.ScopeConsume).Allow
	}
	result, err := c.Engine.Transactions.Commit(c.ctx, req)
	if err != nil {
		return reply{}, err
	}
	c.hideInSubscription(result.Subscription)
	sealing := req.Seal && slices.ContainsFunc(result.Appends, func(r api.Receipt) bool { return r.Commit == 0 })
	return jsonReply(okOrAccepted(!sealing), result, nil)
}

// transaction parses the body as a transaction.
func (c *call) transaction() (api.Transaction, error) {
	if err := c.requireUnpacked(); err != nil {
		return api.Transaction{}, err
	}
	appends, advance, err := wire.ParseTransaction(c.body)
	tx := api.Transaction{Appends: appends}
	if err != nil || advance == nil {
		return tx, err
	}
	tx.Advance = new(api.TransactionAdvance)
	return tx, decodeObject(advance, tx.Advance)
}
