// The dispatcher function posts subscriptions' records to webhooks, when a commit invokes it and by schedule.
package main

import (
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/app/lambda"
)

func main() { lambda.Start(app.Dispatcher, (*lambda.Stack).Jobs) }
