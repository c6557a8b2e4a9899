package cleanup

import (
	"fmt"
	"strings"

	"github.com/secretbus/secretbus/schema"
)

// doubt is a reason to leave a cleanup to an operator. The values are stored.
type doubt string

const (
	doubtPaused      doubt = "paused"
	doubtInferred    doubt = "inferred"
	doubtReplaced    doubt = "replaced"
	doubtKindMissing doubt = "kind-missing"
	doubtUnseen      doubt = "unseen"
	doubtBreaker     doubt = "breaker"
)

// doubts lists what the departure itself gives cause for.
func (r rule) doubts(d departure) []doubt {
	var doubts []doubt
	e := d.latest.Data
	if e.Paused {
		doubts = append(doubts, doubtPaused)
	}
	// Losing sight of the hub afterwards does not make an inferred delete a seen one.
	if (e.Inferred || d.first.Data.Inferred) && r.holdInferred {
		doubts = append(doubts, doubtInferred)
	}
	if e.ReplacedBy != "" {
		doubts = append(doubts, doubtReplaced)
	}
	return doubts
}

func explain(doubts []doubt, o schema.Object, b Breaker) string {
	reasons := make([]string, len(doubts))
	for i, d := range doubts {
		switch d {
		case doubtPaused:
			reasons[i] = "the object is paused, or was moved to another cluster"
		case doubtInferred:
			reasons[i] = "the delete was inferred, not seen"
		case doubtReplaced:
			reasons[i] = "another object took its name"
		case doubtKindMissing:
			reasons[i] = fmt.Sprintf("cluster %s no longer serves %s", o.Cluster, o.Kind)
		case doubtUnseen:
			reasons[i] = fmt.Sprintf("a target was created while cluster %s was out of sight, perhaps after the deregistration", o.Cluster)
		case doubtBreaker:
			reasons[i] = fmt.Sprintf("the breaker tripped: more than %d %s objects left cluster %s within %s", b.Max, o.Kind, o.Cluster, b.Window)
		}
	}
	return strings.Join(reasons, "; ")
}
