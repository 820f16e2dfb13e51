package cli

import (
	"time"

	"github.com/schollz/progressbar/v3"
)

// progress is a bar of bytes on standard error, drawn only on a terminal. A total of -1 is unknown.
// Its Finish clears it.
func (c *cli) progress(label string, total int64) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(c.stderr),
		progressbar.OptionSetVisibility(c.stderrIsTerminal),
		progressbar.OptionSetDescription(harmless(label)),
		progressbar.OptionShowBytes(true),
		progressbar.OptionShowCount(),
		progressbar.OptionUseIECUnits(true),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)
}
