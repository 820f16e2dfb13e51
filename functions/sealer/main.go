// The sealer function turns closed streams into commits, by queue and by schedule.
package main

import (
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/app/lambda"
)

func main() { lambda.Start(app.Sealer, (*lambda.Stack).Jobs) }
