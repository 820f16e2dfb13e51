// The importer function loads files from the S3 inbox and messages from the ingest queue.
package main

import (
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/app/lambda"
)

func main() { lambda.Start(app.Importer, (*lambda.Stack).Imports) }
