package status

import (
	"fmt"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// laggingSeconds is the age of its oldest unhandled commit at which a subscription is lagging.
const laggingSeconds = 60

func ofFeedItem(f *catalog.Feed, now time.Time) (items []api.Attention) {
	add := func(kind api.AttentionKind, since time.Time, detail string) {
		items = append(items, api.Attention{Feed: f.Name, Kind: kind, Since: since, Detail: detail})
	}
	if due, isExpected := f.Due(); isExpected && now.After(due) {
		add(api.AttentionLate, due, fmt.Sprintf("nothing has arrived since %s, and something is expected every %s",
			f.LastArrival().Format(time.RFC3339), duration(f.Settings.ExpectEveryS)))
	}
	switch refusal := f.Arrivals.Refusal; {
	case refusal != nil && f.LastError != "": // The inbox points to its report from there.
		add(api.AttentionRefused, refusal.Time, "the last load was refused: "+Describe(*refusal)+"; "+f.LastError)
	case refusal != nil:
		add(api.AttentionRefused, refusal.Time, "the last load was refused: "+Describe(*refusal))
	case f.LastError != "":
		add(api.AttentionFeedFailing, f.LastArrival(), f.LastError) // Each commit clears it.
	}
	return items
}

func ofIceberg(f *catalog.Feed, table *catalog.IcebergTable, now time.Time) []api.Attention {
	const slack = time.Hour // for a refresh that writes a large table again
	item := api.Attention{Feed: f.Name, Kind: api.AttentionIcebergFailing}
	due := f.Head.Time.Time().Add(time.Duration(f.Settings.IcebergS) * time.Second)
	switch {
	case table.Failure.Count > 0:
		item.Since, item.Detail = table.Failure.Since.Time(), "its Iceberg table cannot be refreshed: "+table.Failure.Detail
	case table.Published.Commit != 0 && table.Published.Commit < f.Head.Commit && now.Sub(due) > slack:
		item.Since, item.Detail = due, fmt.Sprintf("its Iceberg table is still at commit %d of %d", table.Published.Commit, f.Head.Commit)
	default:
		return nil
	}
	return []api.Attention{item}
}

// Describe words a refusal.
func Describe(refusal api.LoadRefusal) string {
	var details []string
	if refusal.Line > 0 {
		details = append(details, fmt.Sprint("line ", refusal.Line))
	}
	for _, count := range refusal.Counts {
		details = append(details, count.String())
	}
	if len(details) == 0 {
		return refusal.Cause.Text()
	}
	return refusal.Cause.Text() + " (" + strings.Join(details, ", ") + ")"
}

func ofOpenStream(f *catalog.Feed, s *catalog.Stream) api.Attention {
	item := api.Attention{Feed: f.Name, Kind: api.AttentionOpenLoad, Since: s.Opened.Time(), Stream: s.Number}
	state := "is open"
	if s.Held != nil {
		item.Kind, item.Since, state = api.AttentionHeld, s.Held.Since.Time(), "is held for review"
		if *s.Held.Seal.IfHead != f.Head.Commit {
			state += ", but the head has moved, so it can only be rejected"
		}
	}
	item.Detail = fmt.Sprintf("stream %d, of %s, %s", s.Number, tablefile.Counted(s.Records, "record"), state)
	return item
}

func ofSubscription(s api.Subscription, now time.Time) (items []api.Attention) {
	add := func(kind api.AttentionKind, since time.Time, detail string) {
		items = append(items, api.Attention{Feed: s.Feed, Kind: kind, Since: since, Detail: detail, Subscription: s.Name})
	}
	behindSince := now.Add(-time.Duration(s.LagS) * time.Second).UTC().Truncate(time.Second)
	isFailing := s.Push != nil && s.Push.State != api.PushActive
	switch {
	case isFailing && s.Push.LastError == "":
		add(api.AttentionWebhookPaused, behindSince, "a restore has paused its webhook; resuming it makes a new secret")
	case isFailing:
		add(api.AttentionWebhookFailing, behindSince, fmt.Sprintf("attempt %d at its webhook failed: %s", s.Push.Attempts, s.Push.LastError))
	}
	switch {
	case s.Truncated:
		add(api.AttentionTruncated, behindSince, "records that it had not read are gone, so its reads fail until it is moved")
	case !isFailing && s.Backlog > 0 && (s.LagS >= laggingSeconds || s.AdvancedAt == nil):
		add(api.AttentionLagging, behindSince, fmt.Sprintf("it is %s behind, with a backlog of %d", duration(s.LagS), s.Backlog))
	}
	if dead := s.DeadLetters; dead != nil && dead.Records > 0 {
		add(api.AttentionDeadLetters, dead.LastAt, fmt.Sprint("records that it has set aside: ", dead.Records))
	}
	return items
}

// duration writes 26h for 26 hours, where Go would add the minutes and the seconds.
func duration(seconds int64) string {
	text := (time.Duration(seconds) * time.Second).String()
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(text)
}

// alarmEvery is how often a feed that stays late or refused is counted again. The stack's alarm needs a count in each five minutes.
const alarmEvery = 3 * time.Minute

// Watch reports whether a feed is late or refused, and when to look at it again if nothing arrives. That may be never, the zero time.
func Watch(f *catalog.Feed, now time.Time) (isTroubled bool, next time.Time) {
	due, isExpected := f.Due()
	switch {
	case f.Arrivals.Refusal != nil, isExpected && !now.Before(due):
		return true, now.Add(alarmEvery).Truncate(alarmEvery)
	case isExpected && f.Alarm.Time().After(now) && f.Alarm.Time().Before(due):
		return false, f.Alarm.Time() // Moving the alarm with each arrival would cost a write.
	case isExpected:
		return false, due
	}
	return false, time.Time{}
}
