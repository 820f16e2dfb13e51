// Package announce tells EventBridge of commits. It is apart from awsport so that only the programs
// that announce carry EventBridge's client.
package announce

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"github.com/sealfeed/sealfeed/shared/api"
	awsstorage "github.com/sealfeed/sealfeed/shared/internal/storage/aws"
)

// What users' rules match on.
const (
	Source     = "sealfeed"
	DetailType = "Commit"
)

// New returns a function that puts one event on the bus of that name or ARN. An event may arrive twice.
func New(cfg aws.Config, bus string) func(context.Context, api.CommitEvent) error {
	client := eventbridge.NewFromConfig(awsstorage.Tune(cfg))
	return func(ctx context.Context, event api.CommitEvent) error {
		if err := put(ctx, client, bus, event); err != nil {
			return fmt.Errorf("announce commit %d of feed %q on bus %q: %w", event.Commit, event.Feed, bus, err)
		}
		return nil
	}
}

func put(ctx context.Context, client *eventbridge.Client, bus string, event api.CommitEvent) error {
	detail, err := json.Marshal(event)
	if err != nil {
		return err
	}
	out, err := client.PutEvents(ctx, &eventbridge.PutEventsInput{Entries: []types.PutEventsRequestEntry{{
		EventBusName: &bus, Source: new(Source), DetailType: new(DetailType), Detail: new(string(detail)),
	}}})
	if err != nil {
		return err
	}
	// The call succeeds even if its entry fails.
	var result types.PutEventsResultEntry
	if len(out.Entries) > 0 {
		result = out.Entries[0]
	}
	if out.FailedEntryCount > 0 || result.ErrorCode != nil {
		return fmt.Errorf("the event was refused: %s: %s", aws.ToString(result.ErrorCode), aws.ToString(result.ErrorMessage))
	}
	return nil
}
