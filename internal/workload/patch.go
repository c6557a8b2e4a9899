package workload

import (
	"encoding/json"
	"strings"
)

// operation is one step of a JSON Patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// patch writes the record on the pod template, provided that the object is
// still the one summarized.
//
// The guard is the generation, not the resourceVersion: it rises with every
// change to the template, and so protects the stamps, but not with the status.
func (w *Workload) patch(r Record) ([]byte, error) {
	annotations, err := r.annotations()
	if err != nil {
		return nil, err
	}
	ops := []operation{{"test", "/metadata/uid", w.UID}, {"test", "/metadata/generation", w.Generation}}
	if w.hasAnnotations {
		// Only a Deployment's generation rises with its annotations. Null matches a missing one.
		ops = append(ops, operation{"test", "/metadata/annotations/" + pointerEscaper.Replace(pausedAnnotation), w.pauseText})
	}
	const metadata = "/spec/template/metadata"
	if !w.hasTemplateMetadata {
		ops = append(ops, operation{"add", metadata, struct{}{}})
	}
	if !w.hasTemplateAnnotations {
		ops = append(ops, operation{"add", metadata + "/annotations", struct{}{}})
	}
	for _, name := range []string{stampsAnnotation, lastRollAnnotation} {
		ops = append(ops, operation{"add", metadata + "/annotations/" + pointerEscaper.Replace(name), annotations[name]})
	}
	return json.Marshal(ops)
}

// sameGuard reports whether a patch made from w passes its tests on other.
func (w *Workload) sameGuard(other *Workload) bool {
	samePause := w.pauseText == other.pauseText ||
		(w.pauseText != nil && other.pauseText != nil && *w.pauseText == *other.pauseText)
	return w.UID == other.UID && w.Generation == other.Generation && w.hasAnnotations == other.hasAnnotations && samePause
}
