// Command sealfeed is the command line of Sealfeed, and its embedded server.
package main

import "github.com/sealfeed/sealfeed/shared/app/cli"

func main() { cli.Main() }
