package lambdaevent_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/internal/transport/lambdaevent"
)

const (
	batch = `{"Records": [
		{"eventSource": "aws:sqs", "messageId": "1", "body": "hangs"},
		{"eventSource": "aws:sqs", "messageId": "2", "body": "fails"},
		{"eventSource": "aws:sqs", "messageId": "3", "body": "panics"},
		{"eventSource": "aws:sqs", "messageId": "4", "body": "works", "receiptHandle": "r", "attributes": {"ApproximateReceiveCount": "3"}}]}`
	tick    = `{"source": "aws.events", "detail-type": "Scheduled Event", "detail": {}}`
	uploads = `{"Records": [
		{"eventSource": "aws:s3", "s3": {"bucket": {"name": "b"},
			"object": {"key": "inbox/f/a+b%2Bc%C3%A9.csv", "size": 7, "eTag": "e", "versionId": "v", "sequencer": "0A"}}},
		{"eventSource": "aws:s3", "s3": {"bucket": {"name": "b"}, "object": {"key": "inbox/f/second"}}}]}`
)

var errBroken = errors.New("broken")

func TestOnlyFailedMessagesComeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		var handled []lambdaevent.Message
		triggers := lambdaevent.Triggers{
			Log: slog.New(slog.NewTextHandler(&log, nil)),
			Message: func(ctx context.Context, m lambdaevent.Message) error {
				switch m.Body {
				case "hangs":
					<-ctx.Done()
				case "fails":
					return errBroken
				case "panics":
					panic("a bug")
				default:
					handled = append(handled, m)
				}
				return ctx.Err()
			},
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		answer, err := triggers.Invoke(ctx, []byte(batch))
		want := `{"batchItemFailures":[{"itemIdentifier":"1"},{"itemIdentifier":"2"},{"itemIdentifier":"3"}]}`
		if err != nil || string(answer) != want {
			t.Errorf("got %s, %v; want %s", answer, err, want)
		}
		if ctx.Err() != nil {
			t.Error("the answer came after the function's timeout")
		}
		if diff := cmp.Diff([]lambdaevent.Message{{ID: "4", Body: "works", Receipt: "r", Delivery: 3}}, handled); diff != "" {
			t.Error(diff)
		}
		if !strings.Contains(log.String(), "message_id=2 error=broken") {
			t.Errorf("the failure is not in the log:\n%s", &log)
		}
	})
}

func TestScheduleReportsItsError(t *testing.T) {
	triggers := lambdaevent.Triggers{Schedule: func(context.Context) error { return errBroken }}
	if _, err := triggers.Invoke(t.Context(), []byte(tick)); !errors.Is(err, errBroken) {
		t.Errorf("got %v", err)
	}
}

func TestEveryObjectIsTriedUnderItsRealKey(t *testing.T) {
	var got []lambdaevent.Object
	triggers := lambdaevent.Triggers{Object: func(_ context.Context, o lambdaevent.Object) error {
		got = append(got, o)
		return errBroken
	}}
	if _, err := triggers.Invoke(t.Context(), []byte(uploads)); !errors.Is(err, errBroken) {
		t.Errorf("got %v", err)
	}
	want := []lambdaevent.Object{
		{Bucket: "b", Key: "inbox/f/a b+cé.csv", Version: "v", ETag: "e", Sequencer: "0A", Size: 7},
		{Bucket: "b", Key: "inbox/f/second"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestUnexpectedEventsAreRefused(t *testing.T) {
	for _, payload := range []string{batch, tick, uploads, `{}`, `[`} {
		if _, err := (lambdaevent.Triggers{}).Invoke(t.Context(), []byte(payload)); err == nil {
			t.Errorf("%.40q was taken", payload)
		}
	}
}
