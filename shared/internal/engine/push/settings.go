package push

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

const (
	secretOverlap = 24 * time.Hour // for which a replaced secret still signs
	maxSecrets    = 5
)

// Put starts a subscription's push, or replaces its settings and resumes it. It creates a missing dead-letter feed.
func (d *Dispatcher) Put(ctx context.Context, ref subscription.Ref, req api.PushRequest) (api.Push, error) {
	stored, err := d.options.Subscriptions.Summary(ctx, ref)
	if err != nil {
		return api.Push{}, err
	}
	settings, err := d.withDefaults(req.PushSettings)
	if err != nil {
		return api.Push{}, err
	}
	if settings.DeadLetter == stored.Feed.Name {
		return api.Push{}, api.ErrInvalidRequest.Withf("the dead letters need a feed of their own, not the one that is being pushed")
	}
	if settings.DeadLetter != "" {
		if _, err := d.options.Feeds.Create(ctx, settings.DeadLetter, api.SettingsPatch{}); err != nil {
			return api.Push{}, err
		}
	}
	secret := d.newSecret()
	stored, err = d.options.Subscriptions.Edit(ctx, ref, nil, func(e *subscription.Editor) error {
		if settings.Mode == api.Latest || settings.Mode == api.Changes {
			if err := e.View.RequireKeyed(string(settings.Mode)); err != nil {
				return err
			}
		}
		if e.Push == nil {
			e.Push = new(catalog.Push)
		}
		p := e.Push
		if len(p.Secrets) == 0 || req.RotateSecret {
			p.Secrets = rotated(p.Secrets, secret, e.Now)
		}
		if p.Settings.Mode != settings.Mode || p.Settings.MaxRecords != settings.MaxRecords {
			p.Batch = catalog.PushBatch{}
		}
		p.Settings, p.Paused = settings, false
		p.Restart()
		return nil
	})
	if err != nil {
		return api.Push{}, err
	}
	shown, err := describe(stored)
	if err == nil && stored.Push.Secrets[0].Value == secret {
		shown.Secret = secret
	}
	return shown, err
}

func (d *Dispatcher) withDefaults(s api.PushSettings) (_ api.PushSettings, err error) {
	switch {
	case s.URL == "" || len(s.URL) > api.MaxPushURLBytes:
		return s, api.ErrInvalidRequest.Withf("url must have from 1 to %d bytes", api.MaxPushURLBytes)
	case s.MaxRecords < 0 || s.MaxRecords > api.MaxPageRecords:
		return s, api.ErrInvalidRequest.Withf("max_records must be from 1 to %d", api.MaxPageRecords)
	case s.MaxAttempts < 0 || s.MaxAttempts > api.MaxPushAttempts:
		return s, api.ErrInvalidRequest.Withf("max_attempts must be from 1 to %d", api.MaxPushAttempts)
	case s.RetryMS < 0 || s.RetryMS > api.MaxPushRetryMS:
		return s, api.ErrInvalidRequest.Withf("retry_ms must be from 1 to %d (an hour)", api.MaxPushRetryMS)
	}
	if s.Mode, err = api.ParseMode(string(s.Mode)); err != nil {
		return s, err
	}
	s.MaxRecords = cmp.Or(s.MaxRecords, api.DefaultPushRecords)
	s.MaxAttempts = cmp.Or(s.MaxAttempts, api.DefaultPushAttempts)
	s.RetryMS = cmp.Or(s.RetryMS, api.DefaultPushRetryMS)
	return s, d.options.Sender.Check(s.URL)
}

// newSecret returns 256 random bits, in the form that Standard Webhooks specifies.
func (d *Dispatcher) newSecret() string {
	var key []byte
	for range 4 {
		key = binary.BigEndian.AppendUint64(key, d.Rand.Uint64())
	}
	return "whsec_" + base64.StdEncoding.EncodeToString(key)
}

// rotated returns secrets with a new one in front. The one that it replaces starts to expire.
func rotated(secrets []catalog.PushSecret, value string, now time.Time) []catalog.PushSecret {
	next := []catalog.PushSecret{{Value: value}}
	for _, old := range unexpired(secrets, now) {
		old.Expires = cmp.Or(old.Expires, record.MicrosOf(now.Add(secretOverlap)))
		next = append(next, old)
	}
	return next[:min(len(next), maxSecrets)]
}

func unexpired(secrets []catalog.PushSecret, now time.Time) []catalog.PushSecret {
	return slices.DeleteFunc(slices.Clone(secrets), func(s catalog.PushSecret) bool { return s.Expires != 0 && now.After(s.Expires.Time()) })
}

// Describe returns a subscription's push, without its secret.
func (d *Dispatcher) Describe(ctx context.Context, ref subscription.Ref) (api.Push, error) {
	stored, err := d.options.Subscriptions.Summary(ctx, ref)
	if err != nil {
		return api.Push{}, err
	}
	return describe(stored)
}

func describe(s *catalog.Subscription) (api.Push, error) {
	if s.Push == nil {
		return api.Push{}, errNoPush(s.Name)
	}
	return api.Push{PushSettings: s.Push.Settings, PushStatus: *s.PushStatus()}, nil
}

func errNoPush(subscription string) error {
	return api.ErrPushNotFound.Withf("subscription %q is not pushed: give it a URL first", subscription)
}

// Delete makes a subscription one that is pulled. A request that is under way is not waited for, and moves nothing.
func (d *Dispatcher) Delete(ctx context.Context, ref subscription.Ref) error {
	_, err := d.options.Subscriptions.Edit(ctx, ref, nil, func(e *subscription.Editor) error {
		e.Push = nil
		return nil
	})
	return err
}
