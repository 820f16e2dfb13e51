// The read function serves pages, lookups, diffs and the console.
package main

import (
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/app/lambda"
)

func main() { lambda.Start(app.Read, (*lambda.Stack).Routes) }
