package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestNoRepeatedFlagIsDroppedInSilence(t *testing.T) {
	pairs := [][2]string{{"11", "22"}, {"true", "false"}, {"RAW", "LATEST"}, {"debug", "warn"}, {"11s", "22s"}}
	everyCommand(func(listed *cobra.Command) {
		check := func(flag *pflag.Flag) {
			for _, pair := range pairs {
				cmd, _, err := quietRoot().Find(strings.Fields(listed.CommandPath())[1:])
				if err != nil {
					t.Fatal(err)
				}
				if cmd.ParseFlags([]string{"--" + flag.Name + "=" + pair[0], "--" + flag.Name + "=" + pair[1]}) != nil {
					continue // The flag takes another kind of value.
				}
				value := cmd.Flag(flag.Name).Value.String()
				refusal := checkRepeatedFlags(cmd)
				if keptBoth := strings.Contains(value, pair[0]+","+pair[1]); keptBoth == (refusal != nil) {
					t.Errorf("%s --%s with %q is %q, and the check gives %v", cmd.CommandPath(), flag.Name, pair, value, refusal)
				}
				return
			}
			t.Errorf("%s --%s takes none of the test's values", listed.CommandPath(), flag.Name)
		}
		listed.LocalFlags().VisitAll(check)
	})
}
