// The ingest function appends records, and opens, seals and aborts streams.
package main

import (
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/app/lambda"
)

func main() { lambda.Start(app.Ingest, (*lambda.Stack).Routes) }
