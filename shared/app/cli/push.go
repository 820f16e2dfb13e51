package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func (c *cli) subscriptionPushCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "push SUBSCRIPTION",
		Short: "Have the server post a subscription's records to a URL",
		Long: `Have the server post a subscription's records to a URL, in order, signed as Standard Webhooks specifies.
The secret is shown once, when it is made.

With no flags it shows the push. A flag changes that setting alone, and resumes a push that is paused.

` + modeHelp,
		Example: `  sealfeed subscription push hooks --to https://example.com/orders --dead-letter orders.dead
  sealfeed subscription push hooks
  sealfeed subscription push hooks --rotate-secret
  sealfeed subscription push hooks --stop`,
	}
	var given api.PushRequest
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&given.URL, "to", "", "the `URL` to post to")
	modeFlag(cmd, &given.Mode)
	flags.IntVar(&given.MaxRecords, "max-records", api.DefaultPushRecords, "the most `records` in a request")
	flags.IntVar(&given.MaxAttempts, "max-attempts", api.DefaultPushAttempts, "how many `times` a record is rejected before it is set aside")
	flags.Int64Var(&given.RetryMS, "retry-ms", api.DefaultPushRetryMS,
		"the `milliseconds` before the first retry; each later pause is twice as long")
	flags.StringVar(&given.DeadLetter, "dead-letter", "", "set rejected records aside in this `feed`, which is made if missing")
	flags.BoolVar(&given.RotateSecret, "rotate-secret", false, "make a new secret; the old one signs too for a day")
	flags.Bool("resume", false, "try again now, even if it is paused")
	stop := flags.Bool("stop", false, "go back to pulling")
	changes := []string{"to", "mode", "max-records", "max-attempts", "retry-ms", "dead-letter", "rotate-secret", "resume"}
	for _, name := range changes {
		cmd.MarkFlagsMutuallyExclusive("stop", name)
	}

	return c.onSubscription(cmd, func(ctx context.Context, sub *client.Subscription, _ []string) error {
		if *stop {
			return sub.DeletePush(ctx)
		}
		if given.MaxRecords < 1 || given.MaxAttempts < 1 || given.RetryMS < 1 { // The API would take 0 for the default.
			return usagef("--max-records, --max-attempts and --retry-ms must be at least 1")
		}
		current, err := sub.Push(ctx)
		switch missing := errors.Is(err, api.ErrPushNotFound); {
		case missing && given.URL == "":
			return withHint(err, "Say where to push with --to URL.")
		case errors.Is(err, api.ErrSubscriptionNotFound):
			return withHint(err, "`sealfeed subscription create NAME --feed FEED` makes one.")
		case err != nil && !missing:
			return err
		case !slices.ContainsFunc(changes, flags.Changed):
			return printOne(c, pushView, current)
		}
		req := api.PushRequest{PushSettings: current.PushSettings, RotateSecret: given.RotateSecret}
		setIf(flags.Changed("to"), &req.URL, given.URL)
		setIf(flags.Changed("mode"), &req.Mode, given.Mode)
		setIf(flags.Changed("max-records"), &req.MaxRecords, given.MaxRecords)
		setIf(flags.Changed("max-attempts"), &req.MaxAttempts, given.MaxAttempts)
		setIf(flags.Changed("retry-ms"), &req.RetryMS, given.RetryMS)
		setIf(flags.Changed("dead-letter"), &req.DeadLetter, given.DeadLetter)
		push, err := sub.SetPush(ctx, req)
		return show(c, pushView)(push, mayHaveHappened(err, "look at `sealfeed subscription show` first"))
	})
}

func setIf[T any](changed bool, setting *T, value T) {
	if changed {
		*setting = value
	}
}

func (c *cli) subscriptionRedriveCommand() *cobra.Command {
	return c.onSubscription(&cobra.Command{
		Use:   "redrive SUBSCRIPTION",
		Short: "Send a push's dead letters to its URL again",
		Long: "Send a push's dead letters to its URL again, once each, as the original records. They go in the background, before any others.\n" +
			"In LATEST and CHANGES, a letter whose key has a newer record is left out, and counted as superseded.",
		Example: "  sealfeed subscription redrive hooks",
	}, func(ctx context.Context, sub *client.Subscription, _ []string) error {
		redrive, err := sub.Redrive(ctx)
		return show(c, redriveView)(redrive, mayHaveHappened(err, "look at `sealfeed subscription show` first"))
	})
}

var pushView = view[api.Push]{
	columns: []string{
		"URL", "MODE", "MAX RECORDS", "MAX ATTEMPTS", "RETRY MS", "DEAD LETTER", "SECRET",
		"STATE", "FAILED ATTEMPTS", "LAST ERROR", "NEXT ATTEMPT",
	},
	cells: func(p api.Push) []string {
		next := ""
		if p.NextAttempt != nil {
			next = timestamp(*p.NextAttempt)
		}
		return []string{
			p.URL, string(p.Mode), number(p.MaxRecords), number(p.MaxAttempts), number(p.RetryMS), p.DeadLetter, p.Secret,
			string(p.State) + when(p.Redriving, ", redriving"), when(p.Attempts > 0, number(p.Attempts)), p.LastError, next,
		}
	},
}

var redriveView = view[api.Redrive]{
	columns: []string{"RECORDS", "SUPERSEDED"},
	cells:   func(r api.Redrive) []string { return []string{number(r.Records), number(r.Superseded)} },
}
