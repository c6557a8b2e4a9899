package bus

import (
	"slices"
	"strings"
)

// Covers reports whether everything that matches subject, which may itself
// hold wildcards, also matches filter.
func Covers(filter, subject string) bool {
	for {
		want, filterRest, filterGoesOn := strings.Cut(filter, ".")
		have, subjectRest, subjectGoesOn := strings.Cut(subject, ".")
		switch {
		case want == ">":
			return true
		case have == ">" || (want != "*" && want != have):
			return false
		case !filterGoesOn || !subjectGoesOn:
			return filterGoesOn == subjectGoesOn
		}
		filter, subject = filterRest, subjectRest
	}
}

// AnyCovers reports whether one of the filters covers subject.
func AnyCovers(filters []string, subject string) bool {
	return slices.ContainsFunc(filters, func(f string) bool { return Covers(f, subject) })
}

// Distinct sorts filters and drops those that another covers, which JetStream
// would refuse.
func Distinct(filters []string) []string {
	all := slices.Compact(slices.Sorted(slices.Values(filters)))
	return slices.DeleteFunc(slices.Clone(all), func(f string) bool {
		return slices.ContainsFunc(all, func(other string) bool { return other != f && Covers(other, f) })
	})
}
