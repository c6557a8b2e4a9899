package workload

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/secretbus/secretbus/schema"
)

// Stakater Reloader's annotations on a workload.
const (
	reloaderDomain = "reloader.stakater.com/"

	reloaderAuto     = reloaderDomain + "auto"
	reloaderSearch   = reloaderDomain + "search"
	secretAuto       = "secret." + reloaderAuto
	configMapAuto    = "configmap." + reloaderAuto
	secretReload     = "secret." + reloaderDomain + "reload"
	configMapReload  = "configmap." + reloaderDomain + "reload"
	secretExclude    = "secrets.exclude." + reloaderDomain + "reload"
	configMapExclude = "configmaps.exclude." + reloaderDomain + "reload"
	pausePeriod      = "deployment." + reloaderDomain + "pause-period"
)

var (
	reloaderSelectors = []string{reloaderAuto, reloaderSearch, secretAuto, configMapAuto, secretReload, configMapReload}
	reloaderOptions   = []string{secretExclude, configMapExclude, pausePeriod}
	// Reloader writes these itself. They ask for nothing.
	reloaderTraces = []string{reloaderDomain + "last-reloaded-from", "deployment." + reloaderDomain + "paused-at"}
)

// reloaderOptIn is what a workload's Reloader annotations ask for.
type reloaderOptIn struct {
	secrets, configMaps reloaderChoice
	search              bool
	pausePeriod         *time.Duration
	// named holds the entries of the reload lists that could be names as they stand.
	named []Source
}

// reloaderChoice is the part that concerns one kind of source.
type reloaderChoice struct {
	auto     bool
	excluded []string
	patterns []*regexp.Regexp
}

func readReloader(own, template map[string]string, problem complain) *reloaderOptIn {
	own, template = reloaderOnly(own, problem), reloaderOnly(template, problem)
	if !slices.ContainsFunc(reloaderSelectors, func(name string) bool { _, ok := own[name]; return ok }) {
		maps.Copy(template, own)
		own = template
	}
	if len(own) == 0 {
		return nil
	}
	enabled := func(name string) bool {
		text, set := own[name]
		on, err := strconv.ParseBool(text)
		if set && err != nil {
			problem(`%s: %.80q is not a boolean; write "true" or "false"`, name, text)
		}
		return on
	}
	auto := enabled(reloaderAuto)
	r := &reloaderOptIn{
		secrets:    reloaderChoice{auto: enabled(secretAuto) || auto, excluded: commaList(own[secretExclude])},
		configMaps: reloaderChoice{auto: enabled(configMapAuto) || auto, excluded: commaList(own[configMapExclude])},
		search:     own[reloaderSearch] == "true",
	}
	if text, set := own[reloaderSearch]; set && text != "true" && text != "false" {
		problem(`%s: %.80q searches nothing; write "true"`, reloaderSearch, text)
	}
	r.secrets.patterns = r.readPatterns(secretReload, own[secretReload], problem)
	r.configMaps.patterns = r.readPatterns(configMapReload, own[configMapReload], problem)
	if text, set := own[pausePeriod]; set {
		if period, err := time.ParseDuration(text); err == nil && period >= 0 {
			r.pausePeriod = &period
		} else {
			problem("%s: %.80q is not a duration; write one such as 5m", pausePeriod, text)
		}
	}
	return r
}

// reloaderOnly keeps the Reloader annotations that are honoured, and reports the others.
func reloaderOnly(annotations map[string]string, problem complain) map[string]string {
	kept := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		switch {
		case slices.Contains(reloaderSelectors, name), slices.Contains(reloaderOptions, name):
			kept[name] = annotations[name]
		case strings.Contains("."+name, "."+reloaderDomain) && !slices.Contains(reloaderTraces, name):
			problem("%s is not honoured on a workload, and has no effect", name)
		}
	}
	return kept
}

func (r *reloaderOptIn) readPatterns(annotation, text string, problem complain) []*regexp.Regexp {
	var patterns []*regexp.Regexp
	for _, item := range commaList(text) {
		// It must compile alone too, or "a)|(b" would break out of the anchors.
		pattern, err := regexp.Compile(item)
		if err == nil {
			pattern, err = regexp.Compile("^(?:" + item + ")$")
		}
		if err != nil {
			problem("%s: %.80q is not a regular expression; mend it, or write a plain name", annotation, item)
			continue
		}
		patterns = append(patterns, pattern)
		if validName(item) {
			r.named = append(r.named, Source{ConfigMap: annotation == configMapReload, Name: item})
		}
	}
	return patterns
}

// follows applies the annotations in Reloader's order. A source that a reload
// list picks is followed whole.
func (r *reloaderOptIn) follows(s Source, marks schema.Marks, referenced bool) (follows, whole bool) {
	if r == nil {
		return false, false
	}
	choice := r.secrets
	if s.ConfigMap {
		choice = r.configMaps
	}
	switch {
	case marks.ReloaderIgnore, slices.Contains(choice.excluded, s.Name):
		return false, false
	case slices.ContainsFunc(choice.patterns, func(p *regexp.Regexp) bool { return p.MatchString(s.Name) }):
		return true, true
	}
	return referenced && (choice.auto || (r.search && marks.ReloaderMatch)), false
}
