// The janitor function merges packs, applies retention and compaction, and collects
// garbage, by queue and by schedule.
package main

import (
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/app/lambda"
)

func main() { lambda.Start(app.Janitor, (*lambda.Stack).Jobs) }
