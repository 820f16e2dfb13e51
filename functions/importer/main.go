// The importer function appends the messages of the ingest queue.
package main

import (
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/app/lambda"
	"github.com/sealfeed/sealfeed/shared/app/lambda/importer"
)

func main() { lambda.Start(app.Importer, importer.Handler) }
