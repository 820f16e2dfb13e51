package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

// A RuleKeeper is a target that can save a load's rules.
type RuleKeeper interface {
	Target
	// CheckSaving returns the error that SaveRules would, for lack of the right to.
	CheckSaving(ctx context.Context) error
	SaveRules(ctx context.Context, rules api.Import) error
}

// The reasons for which [Prepare] refuses.
var (
	ErrNeedsKey    = errors.New("the first load of a feed needs --key, to name the column that identifies a row")
	ErrNotSnapshot = errors.New("is not a snapshot, and load would delete the keys that the file lacks")
)

// Plan is a load under a feed's saved rules, which it saves again if it changes them.
type Plan struct {
	Job
	saved   api.Import // as the feed has them
	implied api.Import // and with what its schema says
	rules   api.Import // and with the given ones laid over them
}

// Given is what a user says of the rules.
type Given struct {
	api.Import
	Reset   bool // forget all the saved ones but the key
	Changes bool // the file is one of changes
}

// Prepare lays the given rules over a feed's.
func Prepare(feed api.Feed, schema api.Schema, given Given) (*Plan, error) {
	base := feed.Import
	if base != (api.Import{}) && !base.Snapshot && !given.Changes {
		return nil, fmt.Errorf("the import setting of feed %q %w", feed.Name, ErrNotSnapshot)
	}
	base.Snapshot = base.Snapshot || base == api.Import{}
	if schema.Exists() {
		base.Key, base.Columns = cmp.Or(base.Key, strings.Join(schema.Key, ",")), api.NewStringList(schema.Names()...)
	}
	implied := base
	if given.Reset {
		base, given.Key = api.Import{Snapshot: base.Snapshot}, cmp.Or(given.Key, base.Key)
	}
	if base.Key == "" && given.Key == "" {
		return nil, ErrNeedsKey
	}
	rules, newNames, err := mergeRules(base, given.Import)
	plan := &Plan{Job: JobFor(rules, ""), saved: feed.Import, implied: implied, rules: rules}
	plan.Required, plan.Snapshot, plan.Changes, plan.forgetsColumns = newNames, !given.Changes, given.Changes, given.Reset
	return plan, err
}

// Readings returns the saved reading options that still hold.
func (p *Plan) Readings() api.Readings { return p.rules.Reading }

// Load commits the file, and with that saves the rules.
func (p *Plan) Load(ctx context.Context, target RuleKeeper, file Source, job Job) (Result, error) {
	result, seal, err := p.Stage(ctx, target, file, job)
	if err != nil {
		return result, err
	}
	return Publish(ctx, target, result, seal)
}

// Stage is [Stage] under the plan. The seal carries the rules, if they have changed. With nothing to seal it saves them itself.
func (p *Plan) Stage(ctx context.Context, target RuleKeeper, file Source, job Job) (Result, api.SealRequest, error) {
	result, seal, err := Stage(ctx, target, file, job)
	if err != nil || result.IsPast {
		return result, seal, err
	}
	switch save, err := p.learn(ctx, target, job, &result); {
	case err != nil && result.Stream != 0:
		_ = Abort(ctx, target, result.Stream) // Failing that, its TTL ends it.
		return result, seal, err
	case err != nil || !save:
		return result, seal, err
	case result.Stream == 0:
		return result, seal, target.SaveRules(ctx, p.rules)
	}
	seal.Load.Rules = &p.rules
	return result, seal, nil
}

// learn completes the rules from the file, and reports whether they are to be saved.
func (p *Plan) learn(ctx context.Context, target RuleKeeper, job Job, result *Result) (save bool, err error) {
	*result.Format.ReadingIn(&p.rules.Reading) = job.Reading(result.Format)
	if note, ok := result.Format.NoteUnusedReadings(p.rules.Reading); ok {
		result.Notes = append(result.Notes, note)
	}
	saysNothingNew := p.rules == p.implied
	if result.Schema != nil {
		p.rules.Columns = api.NewStringList(result.Schema.Names()...)
	} else if len(result.Columns) > 0 && !job.Changes && (p.rules.Columns == "" || job.AcceptColumns) {
		p.rules.Columns = api.NewStringList(result.Columns...)
	}
	// A file of changes does not make the feed one of snapshots.
	if err := p.rules.Check(); err != nil || job.DryRun || p.rules == p.saved || (job.Changes && p.rules == p.implied) {
		return false, err
	}
	err = target.CheckSaving(ctx)
	if saysNothingNew && (p.implied.Columns == "" || p.rules == p.implied) && errors.Is(err, api.ErrForbidden) {
		if p.implied.Columns == "" && result.Schema == nil {
			result.Notes = append(result.Notes, "the feed will not check later files' columns until a load with the admin scope saves them")
		}
		return false, nil
	}
	return err == nil, err
}
