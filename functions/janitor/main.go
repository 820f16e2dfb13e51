// The janitor function merges packs, applies retention and compaction, and collects
// garbage, by queue and by schedule. It also loads the files of the S3 inbox.
package main

import (
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/app/lambda"
	"github.com/sealfeed/sealfeed/shared/app/lambda/janitor"
)

func main() { lambda.Start(app.Janitor, janitor.Handler) }
