// Package deployed has the tests of `make test-deploy`, which deploy template.yaml on MiniStack and use the stack as a user would.
package deployed
