// Package check holds the record of a chaos run to secretbus's promises.
//
// It imports only the standard library, and reads the wire format with its own
// types, so that a mistake in the product cannot also be a mistake here.
package check

import (
	"cmp"
	"fmt"
	"slices"
)

// Rule names one thing that is checked.
type Rule string

// The rules. docs/faults.md says what each holds.
const (
	Format    Rule = "format"
	Numbering Rule = "numbering"
	Truth     Rule = "truth"
	Fold      Rule = "fold"
	RollOwed  Rule = "roll-owed"
	RollExtra Rule = "roll-extra"
	Cleaned   Rule = "cleaned"
	Spared    Rule = "spared"
	Finished  Rule = "finished"
	Leak      Rule = "leak"
	Flat      Rule = "flat"
)

// Pending reports whether more time may yet satisfy the rule.
func (r Rule) Pending() bool { return r == Fold || r == RollOwed || r == Cleaned || r == Finished }

// Violation is one broken promise.
type Violation struct {
	Rule    Rule
	Subject string
	Detail  string
}

func (v Violation) String() string { return fmt.Sprintf("%s: %s: %s", v.Rule, v.Subject, v.Detail) }

// Report is the verdict, and how much it rests on.
type Report struct {
	Violations []Violation
	// Events and Rolls count what was checked; Inferred, the deletes not seen live.
	Events, Inferred, Rolls int
	// Cleanups counts the lasting deregistrations. Unseen counts those left out
	// because the registration came and went while no producer could look.
	Cleanups, Unseen int
	// Secrets counts the values searched for, and Searched the bytes.
	Secrets, Searched int
}

type checker struct {
	Evidence
	report Report
	events map[string][]event
}

// Run checks every rule.
func Run(e Evidence) Report {
	c := &checker{Evidence: e, events: map[string][]event{}}
	c.readLog()
	for path := range c.events {
		c.checkNumbering(path)
		c.checkTruth(path)
	}
	c.checkFold()
	for _, w := range e.Workloads {
		c.checkRolls(w)
	}
	c.checkCleaned()
	c.checkSpared()
	for _, work := range e.Unfinished {
		c.fail(Finished, "secretbus status", "%s", work)
	}
	c.checkLeaks()
	for _, s := range e.Survivors {
		c.checkFlat(s)
	}
	slices.SortStableFunc(c.report.Violations, func(a, b Violation) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Subject, b.Subject))
	})
	return c.report
}

func (c *checker) fail(rule Rule, subject, format string, args ...any) {
	c.report.Violations = append(c.report.Violations, Violation{rule, subject, fmt.Sprintf(format, args...)})
}
