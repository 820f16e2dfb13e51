package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sealfeed/sealfeed/shared/api"
)

// columnList is a flag that names columns. Repeats add up, as if they were written with commas between.
type columnList struct {
	joined *string
	given  bool
}

func (l *columnList) Type() string   { return "columns" }
func (l *columnList) String() string { return *l.joined }

func (l *columnList) Set(columns string) error {
	if l.given {
		columns = *l.joined + "," + columns
	}
	*l.joined, l.given = columns, true
	return nil
}

// singleValue wraps a flag that holds one value, and notices when a repeat replaces it.
type singleValue struct {
	pflag.Value
	given, replaced bool
}

func (v *singleValue) Set(text string) error {
	before := v.String()
	err := v.Value.Set(text)
	v.replaced = v.replaced || (v.given && v.String() != before)
	v.given = true
	return err
}

// watchRepeatedFlags wraps every flag of cmd and its subcommands whose repeats do not add up.
func watchRepeatedFlags(cmd *cobra.Command) {
	watch := func(flag *pflag.Flag) {
		switch flag.Value.(type) {
		case pflag.SliceValue, *columnList, *singleValue:
		default:
			flag.Value = &singleValue{Value: flag.Value}
		}
	}
	cmd.Flags().VisitAll(watch)
	cmd.PersistentFlags().VisitAll(watch)
	for _, child := range cmd.Commands() {
		watchRepeatedFlags(child)
	}
}

// checkRepeatedFlags refuses a command line that would lose a flag's value.
// An error from Set would do that sooner, but pflag would print the value, which may be a token.
func checkRepeatedFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if value, ok := flag.Value.(*singleValue); ok && value.replaced {
			err = usagef("--%s is given more than once, with different values, but it takes only one", flag.Name)
		}
	})
	return err
}

// checkOneForEachColumn refuses two values of a flag, each written COL=VALUE, that differ for the same column.
func checkOneForEachColumn(flag string, pairs []string) error {
	for i, pair := range pairs {
		column, value := api.SplitRename(pair)
		for _, earlier := range pairs[:i] {
			if other, otherValue := api.SplitRename(earlier); strings.EqualFold(other, column) && otherValue != value {
				return usagef("--%s is given more than once for the column %q, with different values: keep one", flag, column)
			}
		}
	}
	return nil
}
