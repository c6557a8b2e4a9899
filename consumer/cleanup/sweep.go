package cleanup

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/secretbus/secretbus/schema"
)

// sweepRounds is how often a target that changes under a delete is judged again
// before that counts as a failure.
const sweepRounds = 3

const terminatingReason = "finalizers or a grace period hold it"

// errOvertaken says that the log has a newer event than the one that was judged.
var errOvertaken = errors.New("a newer event has come")

// sweep deletes the targets of one aim.
type sweep struct {
	site   site
	guard  guard
	dryRun bool
	// confirm is asked before each delete, and stops the sweep with its error.
	confirm func(context.Context) error

	results []schema.Target
	// settled maps the UID of each target that has a result to its place there.
	settled map[string]int
	faults  []error
}

// run goes on past a target that fails. A nil faults means that the aim is done.
func (s *sweep) run(ctx context.Context, targets []found) {
	s.settled = map[string]int{}
	for round := 1; ; round++ {
		touched := false
		for _, f := range targets {
			if at, done := s.settled[f.uid]; done {
				if s.results[at].Result == schema.ResultDeleted {
					s.results[at] = s.site.aim.result(f.name, schema.ResultTerminating, terminatingReason)
				}
				continue
			}
			asked, err := s.settle(ctx, f, round >= sweepRounds)
			if err != nil {
				s.faults = append(s.faults, err)
				return
			}
			touched = touched || asked
		}
		if !touched {
			break
		}
		// Only another look tells a target that went from one that lingers.
		var err error
		if targets, err = s.site.look(ctx); err != nil {
			s.faults = append(s.faults, err)
			return
		}
	}
	if len(s.results) == 0 && len(s.faults) == 0 {
		s.results = append(s.results, s.site.aim.result(s.site.aim.name, schema.ResultAlreadyGone, ""))
	}
}

// settle judges one target, and reports whether it asked the server to delete it.
func (s *sweep) settle(ctx context.Context, f found, lastTry bool) (asked bool, stop error) {
	note := func(result schema.Result, reason string) {
		s.settled[f.uid] = len(s.results)
		s.results = append(s.results, s.site.aim.result(f.name, result, reason))
	}
	switch reason := s.guard.spares(f); {
	case reason != "":
		note(schema.ResultSpared, reason)
		return false, nil
	case f.terminating, s.dryRun && f.finalizers:
		note(schema.ResultTerminating, terminatingReason)
		return false, nil
	case s.dryRun:
		note(schema.ResultDeleted, "")
		return false, nil
	}
	if err := s.confirm(ctx); err != nil {
		return false, err
	}
	switch err := s.site.remove(ctx, f); {
	case err == nil:
		note(schema.ResultDeleted, "")
	case objectMissing(err, f.name):
		note(schema.ResultAlreadyGone, "")
	case apierrors.IsConflict(err) && !lastTry:
	case !answered(err):
		return true, err
	default:
		note(schema.ResultFailed, err.Error())
		s.faults = append(s.faults, err)
	}
	return true, nil
}

func uids(targets []found) []string {
	list := make([]string, len(targets))
	for i, f := range targets {
		list[i] = f.uid
	}
	return list
}
