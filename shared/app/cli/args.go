package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
)

const positionHelp = "A position is a commit number, earliest, head, head~N, an RFC 3339 time, asof:DATE, offset:N or a cursor,\n" +
	"or in your own time zone 2026-12-24, '2026-12-24 17:30', today or yesterday. A day means its start.\n" +
	"For --at, a revert and a merge, a time includes a commit made at that instant, or in that second if it has\n" +
	"no fraction. In a range, a seek or a trim it means the last commit before it.\n" +
	"asof:2025-03-03 is the last commit whose business date is not after that day, in UTC."

// timeUsage ends the usage of a flag that ends a range and includes its position, where a time's meaning could surprise.
const timeUsage = "; a time excludes a commit made at that instant"

// argumentNames returns the arguments of a Use line such as "diff FEED FROM [TO]" or "delete FEED KEY...".
func argumentNames(cmd *cobra.Command) []string { return strings.Fields(cmd.Use)[1:] }

// argumentsOfUse checks the arguments against the command's Use line.
func argumentsOfUse(cmd *cobra.Command, args []string) error {
	names := argumentNames(cmd)
	switch {
	case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
		return fmt.Errorf("%s is missing: the form is `%s`", strings.TrimSuffix(names[len(args)], "..."), cmd.UseLine())
	case len(args) > len(names) && !strings.Contains(cmd.Use, "..."):
		return fmt.Errorf("unexpected argument %q: the form is `%s`", args[len(names)], cmd.UseLine())
	}
	return nil
}

// optional returns an argument, or the empty string if it was left out.
func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

func parseNumber[N ~int64](what, text string) (N, error) {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, usagef("%s must be a whole number from 0, not %q", what, text)
	}
	return N(n), nil
}

// ifGiven returns value only if the user set one of the flags.
func ifGiven[T any](cmd *cobra.Command, value T, flags ...string) *T {
	if slices.ContainsFunc(flags, cmd.Flags().Changed) {
		return &value
	}
	return nil
}

// positionFlag adds a flag that takes a position, which the server checks.
func positionFlag(cmd *cobra.Command, into *api.Position, name, usage string) {
	cmd.Flags().Var((*positionValue)(into), name, usage)
	completeFlag(cmd, name, string(api.Earliest), string(api.Head))
}

// modeFlag adds --mode.
func modeFlag(cmd *cobra.Command, into *api.Mode) {
	cmd.Flags().Var((*modeValue)(into), "mode", "RAW (the default), DEDUP, LATEST or CHANGES")
	completeFlag(cmd, "mode", string(api.Raw), string(api.Dedup), string(api.Latest), string(api.Changes))
}

type modeValue api.Mode

func (m *modeValue) Type() string   { return "mode" }
func (m *modeValue) String() string { return string(*m) }

func (m *modeValue) Set(name string) error {
	mode, err := api.ParseMode(name)
	if err != nil {
		return usagef("use RAW, DEDUP, LATEST or CHANGES")
	}
	*m = modeValue(mode)
	return nil
}

// seconds is a flag for a field in whole seconds. It takes 90, 90s, 15m, 12h or 30d.
type seconds int64

func (s *seconds) Type() string   { return "duration" }
func (s *seconds) String() string { return strconv.FormatInt(int64(*s), 10) }

func (s *seconds) Set(text string) error {
	if n, err := strconv.ParseUint(text, 10, 63); err == nil {
		*s = seconds(n)
		return nil
	}
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 32); err == nil {
		*s = seconds(days * 24 * 60 * 60)
		return nil
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d%time.Second != 0 {
		return usagef("use whole seconds, such as 90, 15m, 12h or 30d")
	}
	*s = seconds(d / time.Second)
	return nil
}

// refuseEmpty refuses a flag that is given with no text, as when a script's variable is not set.
func refuseEmpty(cmd *cobra.Command, flags ...string) error {
	for _, name := range flags {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return usagef("--%s is empty", name)
		}
	}
	return nil
}
