package workload

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/secretbus/secretbus/schema"
)

const restartAnnotation = "secretbus.io/restart"

// switchWords are valid names, but likelier to be meant as a switch.
var switchWords = []string{"yes", "no", "on", "off", "1", "0", "enabled", "disabled", "always", "all"}

// optIn is what a workload's annotations ask for.
type optIn struct {
	refs     references
	auto     bool
	named    []Source
	reloader *reloaderOptIn
}

func readOptIn(annotations map[string]string, template *corev1.PodTemplateSpec, reloader bool, problem complain) *optIn {
	var o optIn
	if text, ok := annotations[restartAnnotation]; ok {
		o.readList(text, problem)
	} else if _, misplaced := template.Annotations[restartAnnotation]; misplaced {
		problem("%s is on the pod template, where it does nothing; move it to the workload's own annotations", restartAnnotation)
	}
	if reloader {
		o.reloader = readReloader(annotations, template.Annotations, problem)
	}
	if !o.auto && o.named == nil && o.reloader == nil {
		return nil
	}
	o.refs = referencesOf(&template.Spec)
	return &o
}

func (o *optIn) readList(text string, problem complain) {
	const remedy = "write auto, or Secret names separated by commas"
	items := commaList(text)
	if len(items) == 0 {
		problem("%s is empty; %s", restartAnnotation, remedy)
	}
	for _, item := range items {
		name, configMap := strings.CutPrefix(item, "configmap/")
		if !configMap {
			name = strings.TrimPrefix(item, "secret/")
		}
		switch {
		case item == "auto":
			o.auto = true
		case item == "true" || item == "false":
			problem("%s: %q is no switch; %s", restartAnnotation, item, remedy)
		case !validName(name):
			problem("%s: %.80q is not a name; %s", restartAnnotation, item, remedy)
		default:
			if slices.Contains(switchWords, item) {
				problem("%s: %q is taken as the name of a Secret; write auto, or secret/%[2]s if that is meant", restartAnnotation, item)
			}
			o.named = appendNew(o.named, Source{ConfigMap: configMap, Name: name})
		}
	}
}

func validName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

func commaList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Follows reports whether the workload's annotations ask for a roll when the
// source changes, and how it uses the source.
func (w *Workload) Follows(s Source, marks schema.Marks) (Use, bool) {
	o := w.optIn
	if o == nil {
		return Use{}, false
	}
	use, i := Use{Whole: true}, o.refs.index(s)
	if i >= 0 {
		use = o.refs[i].Use
	}
	follows, whole := o.reloader.follows(s, marks, i >= 0)
	use.Whole = use.Whole || whole
	return use, follows || (o.auto && i >= 0) || slices.Contains(o.named, s)
}

// Sources lists what the workload may follow, leaving out what only a regular
// expression picks.
func (w *Workload) Sources() []Source {
	o := w.optIn
	if o == nil {
		return nil
	}
	sources := slices.Clone(o.named)
	for _, ref := range o.refs {
		sources = appendNew(sources, ref.Source)
	}
	if o.reloader != nil {
		for _, s := range o.reloader.named {
			sources = appendNew(sources, s)
		}
	}
	return sources
}

// Cooldown is the workload's own cooldown, or else the usual one.
func (w *Workload) Cooldown(usual time.Duration) time.Duration {
	if w.optIn == nil || w.optIn.reloader == nil || w.optIn.reloader.pausePeriod == nil {
		return usual
	}
	return *w.optIn.reloader.pausePeriod
}

// FollowsPatterns reports whether the workload may follow more than its Sources.
func (w *Workload) FollowsPatterns() bool {
	return w.optIn != nil && w.optIn.reloader != nil &&
		len(w.optIn.reloader.secrets.patterns)+len(w.optIn.reloader.configMaps.patterns) > 0
}
