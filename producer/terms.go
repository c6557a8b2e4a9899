package producer

import (
	"fmt"
	"slices"

	"github.com/secretbus/secretbus/internal/fingerprint"
	"github.com/secretbus/secretbus/internal/roster"
)

// terms says which logs a producer may write to.
type terms struct {
	cluster       string
	key, previous *fingerprint.Key
	rebaseline    string
	adopt         string
}

// refusal says that the log is not this producer's to write, and how to go on.
type refusal string

func (r refusal) Error() string { return string(r) }

func newTerms(o Options) (t terms, err error) {
	t = terms{cluster: o.Cluster, rebaseline: o.Rebaseline, adopt: o.AdoptCluster}
	if t.key, err = fingerprint.NewKey(o.Key); err != nil {
		return t, err
	}
	if o.PreviousKey != nil {
		if t.previous, err = fingerprint.NewKey(o.PreviousKey); err != nil {
			return t, fmt.Errorf("the previous key: %w", err)
		}
	}
	return t, nil
}

// accepts reports whether the producer may follow events under a key.
func (t terms) accepts(keyID string) bool {
	return keyID == "" || keyID == t.key.ID() || keyID == t.rebaseline || (t.previous != nil && keyID == t.previous.ID())
}

// admit returns the record as it must be before this producer publishes. uid
// is the cluster's, if known, and logKeys are the keys that the log is under:
// an imported log has no record to say.
func (t terms) admit(record roster.Record, uid string, logKeys []string) (roster.Record, error) {
	if uid != "" && record.UID != "" && uid != record.UID && t.adopt != record.UID {
		return record, refusal(fmt.Sprintf("refusing to publish: the log of cluster %q comes from another cluster "+
			"(kube-system UID %s) than the kubeconfig leads to (%s). Check --kubeconfig and --context, or give this cluster "+
			"a --cluster name of its own. If it replaces the old one, pass --adopt-cluster %s: what it lacks is then published as deleted",
			t.cluster, record.UID, uid, record.UID))
	}
	if !t.accepts(record.KeyID) {
		return record, t.wrongKey(record.KeyID)
	}
	if len(logKeys) > 0 && !slices.ContainsFunc(logKeys, t.accepts) {
		return record, t.wrongKey(logKeys[0])
	}
	record.Cluster, record.KeyID = t.cluster, t.key.ID()
	if uid != "" {
		record.UID = uid
	}
	return record, nil
}

func (t terms) wrongKey(logKey string) error {
	return refusal(fmt.Sprintf("refusing to publish: the log of cluster %q is under fingerprint key %s, and this producer has key %s. "+
		"Pass the log's key with --key-file. To rotate, keep the new key and pass the log's with --previous-key-file. "+
		"If the log's key is lost, pass --rebaseline %s", t.cluster, logKey, t.key.ID(), logKey))
}
