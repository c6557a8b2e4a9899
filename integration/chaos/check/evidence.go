package check

import "maps"

// Evidence is all that a run leaves behind. Objects go by their path:
// "kind/namespace/name", or "kind/name".
type Evidence struct {
	// Writes is the driver's own record of each object, oldest first.
	Writes map[string][]Write
	// Cluster is what the API server holds at the end.
	Cluster     map[string]Write
	Workloads   []Workload
	Credentials []Credential

	// Log and Outcomes are the two streams, in order.
	Log, Outcomes []Message
	// Unfinished is what secretbus itself reports as waiting or given up.
	Unfinished []string

	// Hidden lists what must stay secret besides the Secrets' values. Each
	// of either is random, and 16 bytes or longer.
	Hidden []string
	// Places maps a name to the bytes in which no secret may show.
	Places map[string][]byte `json:"-"`

	Survivors []Survivor
}

// Write is a state that the API server confirmed, or a deletion.
type Write struct {
	UID string
	// Revision is the resourceVersion. A deletion has that of the write before it.
	Revision int64
	Data     map[string]string `json:",omitempty"`
	Deleted  bool              `json:",omitempty"`
	// Baseline marks a write from before secretbus first started.
	Baseline bool `json:",omitempty"`
}

func (w Write) same(other Write) bool { return w.UID == other.UID && maps.Equal(w.Data, other.Data) }

// Workload is a Deployment that opted in. Its sources all have a baseline write.
type Workload struct {
	Name    string
	Sources []Source
	// Seen holds it as created, then as the API server showed it later, in order.
	Seen []Sighting
}

// Source is a workload's reference to a Secret.
type Source struct {
	Path string
	// Key is the only key used, or "" for all.
	Key      string `json:",omitempty"`
	Optional bool   `json:",omitempty"`
}

// Sighting is a workload at one generation. Only a roll raises that.
type Sighting struct {
	Generation, Revision int64
	// RestartedFor is the pod template's annotation secretbus.io/restarted-for.
	RestartedFor string `json:",omitempty"`
}

// Credential is a Secret that a cleanup rule names for one registration.
type Credential struct {
	Path, UID       string
	Owner, OwnerUID string
	Protected       bool `json:",omitempty"`
	// LostEarly says that it was missing just before the driver deleted its owner.
	LostEarly bool `json:",omitempty"`
}

// Message is a stored message, undecoded.
type Message struct {
	Sequence uint64
	Subject  string
	Body     string
}

// Survivor is a process that lived through the whole run.
type Survivor struct {
	Name string
	// Before and After count its goroutines at rest.
	Before, After int
	// Heap samples its live heap in bytes, in order. It is empty if the run was
	// too short to warm up.
	Heap []float64
}
