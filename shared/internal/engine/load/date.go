package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// digitsInName matches whole runs of digits, so that a date is never cut out of a longer number.
var digitsInName = regexp.MustCompile(`\d{4,}-\d\d-\d\d+|\d+`)

// DateInName returns the one day that a file's own name has, as 2025-03-03 or 20250303.
func DateInName(file string) (api.Date, error) {
	name := path.Base(file)
	var dates []api.Date
	for _, text := range digitsInName.FindAllString(name, -1) {
		if len(text) == len("20250303") && (text[:2] == "19" || text[:2] == "20") {
			text = text[:4] + "-" + text[4:6] + "-" + text[6:]
		}
		if date := api.Date(text); date.IsDay() && date.Check() == nil && !slices.Contains(dates, date) {
			dates = append(dates, date)
		}
	}
	switch len(dates) {
	case 0:
		return "", refuseDate("the name %.200q has no date such as 2025-03-03 or 20250303: rename the file, or give --as-of", name)
	case 1:
		return dates[0], nil
	}
	return "", refuseDate("the name %.200q has several dates, %s and %s: rename the file, or give --as-of", name, dates[0], dates[1])
}

func refuseDate(format string, args ...any) error {
	return tablefile.Refuse(api.RefusedDate, 0, format, args...)
}

// chooseDate gives the seal its business date. The server checks that again, but only once all the rows have been sent.
func (l *loader) chooseDate(ctx context.Context) (err error) {
	date := l.job.AsOf
	if date == "" && l.job.AsOfName {
		if date, err = DateInName(l.job.Name); err != nil {
			return err
		}
	}
	l.seal.AsOf, l.result.AsOf = date, record.DateOf(date).API()
	switch {
	case date == "" && l.feed.AsOf != "" && l.job.isLoad():
		return refuseDate("the feed has business dates, up to %s, so a load needs one too: give --as-of DATE, or --as-of-name", l.feed.AsOf)
	case date == "" || record.DateOf(date) >= record.DateOf(l.feed.AsOf):
		return nil
	case l.job.appends():
		return l.refuseOlder("the file is for an earlier date")
	}
	return l.goBack(ctx)
}

// hasNewDate reports whether the load makes a commit for its date alone.
func (l *loader) hasNewDate() bool { return record.DateOf(l.seal.AsOf) > record.DateOf(l.feed.AsOf) }

func (l *loader) refuseOlder(why string) error {
	return refuseDate("%s, and dates never go back: the feed has reached %s, so to add or change %s, load all the files into a new feed",
		why, l.feed.AsOf, l.result.AsOf)
}

// goBack turns the load of a date that has passed into a comparison with the table that was loaded for it.
func (l *loader) goBack(ctx context.Context) error {
	commit, err := l.loadOfDate(ctx)
	switch {
	case errors.Is(err, api.ErrCommitTruncated):
		return refuseDate("the feed has compacted or dropped its commits of %s, so it cannot tell whether it has had this file: "+
			"leave out the files that are older than its log", l.result.AsOf)
	case err != nil:
		return err
	case commit == 0:
		return l.refuseOlder("no file was loaded for this date")
	}
	schema, err := l.target.Schema(ctx, api.AtCommit(commit))
	if err != nil && !errors.Is(err, api.ErrSchemaNotFound) {
		return err
	}
	l.result.IsPast, l.feed.Head, l.feed.Schema = true, commit, schema.Summary()

	// What the user has said since is about later files.
	had := func(name string) bool { return len(table.Matches(schema.Names(), name)) > 0 }
	l.job.Required, l.job.Types, l.job.Columns, l.job.Force = nil, nil, nil, true
	l.job.Ignore = slices.DeleteFunc(slices.Clone(l.job.Ignore), had)
	l.job.Rename = slices.DeleteFunc(slices.Clone(l.job.Rename), func(rename string) bool {
		from, to := api.SplitRename(rename)
		return had(from) && !had(to)
	})
	return nil
}

// loadOfDate returns the commit that loaded the date, or 0. Appends and reverts after a load have its date too, so it
// prefers the last commit with this load's message, which a command that is run again repeats.
func (l *loader) loadOfDate(ctx context.Context) (api.CommitNum, error) {
	const mostCommits = 1000
	at := api.AsOf(l.result.AsOf)
	end, err := l.target.Page(ctx, api.PageQuery{From: at, To: at, Limit: 1})
	switch {
	case errors.Is(err, api.ErrInvalidRequest): // It is before the first date.
		return 0, nil
	case err != nil:
		return 0, err
	case end.Commit == l.feed.Floor:
		return 0, api.ErrCommitTruncated.Withf("commit %d has left the log", end.Commit)
	}
	var last, sameMessage api.CommitNum
	for commit, err := range l.target.Log(ctx, api.AtCommit(max(end.Commit-mostCommits, l.feed.Floor))) {
		if err != nil {
			return 0, fmt.Errorf("reading the feed's log: %w", err)
		}
		if commit.AsOf == l.result.AsOf {
			last = commit.Commit
			if commit.Message == l.job.Message {
				sameMessage = commit.Commit
			}
		}
		if commit.Commit >= end.Commit {
			break
		}
	}
	return cmp.Or(sameMessage, last), nil
}

// judgePast gives the outcome of the comparison that [loader.goBack] asked for.
func (l *loader) judgePast(err error) error {
	const differs = "the file is not the one that was loaded for this date"
	if fault, ok := errors.AsType[*tablefile.Error](err); ok {
		reason, _, _ := strings.Cut(fault.Cause, ": ") // Its cures are for a file that can be loaded.
		if len(fault.Counts) > 0 {
			reason = fault.Cause + "; if it was loaded with --rejects, give that again"
		}
		return l.refuseOlder(fmt.Sprintf("%s (%s)", differs, reason))
	} else if err != nil {
		return err
	}
	if c := l.result.Changes; c.Added+c.Changed+c.Deleted > 0 {
		return l.refuseOlder(fmt.Sprintf("%s (it would add %d keys, change %d and delete %d)", differs, c.Added, c.Changed, c.Deleted))
	}
	l.seal.Schema, l.result.Schema = nil, nil
	return nil
}
