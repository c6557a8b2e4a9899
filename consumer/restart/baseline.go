package restart

import (
	"strconv"
	"time"

	"github.com/secretbus/secretbus/internal/workload"
	"github.com/secretbus/secretbus/schema"
)

const (
	// blur is how far clocks and the delay of a watch may move a time. Within
	// it, resourceVersions decide what came first.
	blur = time.Second
	// nearVersions is how close two resourceVersions of different kinds must be
	// to be taken for one counter. They are wherever the kinds share an etcd,
	// but Kubernetes does not promise it.
	nearVersions = 5000

	// optionalWindow is how soon after a workload a source may appear, and yet
	// be there before any pod starts.
	optionalWindow = 500 * time.Millisecond
	// promptWatch is how long a watch that keeps up may take to report a write.
	promptWatch = 250 * time.Millisecond
	// requiredWindow is optionalWindow for a source that pods wait for, which an
	// operator such as cert-manager may take minutes to make.
	requiredWindow = 10 * time.Minute
)

// baseline is what tells a change that a workload has yet to see from one that
// is no concern of it.
type baseline struct {
	// settled is how far the source's changes have been dealt with for this
	// workload, whether or not it followed the source then.
	settled    time.Time
	firstStart time.Time
	// stamped says that the workload has been rolled for this source before.
	stamped bool
	birth   workload.Birth
	origin  origin
}

// origin is what the log says of the write that made a change.
type origin struct {
	moment
	// created is the object's creation timestamp, if the write created it.
	created time.Time
	// deleted is when an earlier object of the name went, if there was one.
	deleted moment
}

// moment is a write as its producer saw it.
type moment struct {
	at time.Time
	// version is its resourceVersion, if known and of the workload's cluster.
	version string
	// late says that no producer was there to see it, so it may be long before at.
	late bool
}

// weigh drops a finding that the baseline shows to be old.
func (b baseline) weigh(f finding, use workload.Use) finding {
	if b.old(f) || (b.needsOrigin(f) && b.origin.precedes(b.birth, use)) {
		return finding{}
	}
	if f.revived && !b.origin.deleted.precedes(b.birth) {
		return finding{}
	}
	return f
}

func (b baseline) old(f finding) bool {
	switch {
	case f.news == returned:
		return false
	case b.stamped && f.news != covered:
		return !f.at.After(b.settled)
	}
	return !f.at.After(b.settled) || !f.at.After(b.firstStart)
}

// needsOrigin reports whether weigh will read the origin, which may be costly to find.
func (b baseline) needsOrigin(f finding) bool { return !b.stamped && !b.old(f) }

// precedes reports whether a workload's first pods already saw the write.
func (o origin) precedes(birth workload.Birth, use workload.Use) bool {
	switch {
	case o.moment.precedes(birth):
		return true
	case o.created.IsZero():
		return false
	case o.created.Before(birth.Time):
		return true
	case !o.deleted.at.IsZero() && !o.deleted.precedes(birth):
		// A replacement: the pods may have started with the object before it.
		return false
	case use.Required:
		return o.created.Sub(birth.Time) <= requiredWindow
	}
	// Both timestamps are the API server's, however late the producer looked.
	if o.created.Equal(birth.Time) {
		return true
	}
	// Only a watch that was prompt tells where in its second the workload was created.
	lag := birth.Seen.Sub(birth.Time)
	return lag >= 0 && lag < time.Second+promptWatch && o.at.Sub(birth.Seen) < optionalWindow
}

// precedes reports whether the write came before the workload was created. In
// doubt it says no, since a roll too many is better than one too few.
func (m moment) precedes(birth workload.Birth) bool {
	gap, near := versionGap(m.version, birth.Version)
	switch {
	case m.at.Before(birth.Time.Add(-blur)):
		return true
	case near && gap < 0:
		return false
	case near && birth.Exact && (m.late || m.at.Before(birth.Latest().Add(blur))):
		return true
	}
	return m.at.Before(birth.Time)
}

// versionGap is how many writes lie from one resourceVersion to another, if
// they are near enough to compare.
func versionGap(from, to string) (gap int64, near bool) {
	a, errA := strconv.ParseInt(from, 10, 64)
	b, errB := strconv.ParseInt(to, 10, 64)
	gap = b - a
	return gap, errA == nil && errB == nil && gap != 0 && max(gap, -gap) <= nearVersions
}

// made reports whether the event is the one that announced the change at a time.
func made(e schema.Event, at time.Time) bool {
	return e.Time.Equal(at) || (len(e.Data.Changed) > 0 && e.Data.ChangedAt.Equal(at))
}

// originOf reads the origin of the change at a time from the event that made
// it, and the one before, which is zero if unknown.
func originOf(e, previous schema.Event, at time.Time) origin {
	o := origin{moment: momentOf(e)}
	o.at = at
	switch {
	case e.Type != schema.TypeCreated:
	case e.Data.Version == 1, previous.Data.State == schema.StateAbsent:
		o.created = e.Data.CreatedAt
	case previous.Data.State == schema.StateGone:
		o.created, o.deleted = e.Data.CreatedAt, momentOf(previous)
	}
	return o
}

func momentOf(e schema.Event) moment {
	if e.Data.Inferred {
		// Its resourceVersion is that of the last write seen.
		return moment{at: e.Time}
	}
	return moment{at: e.Time, version: e.Data.ResourceVersion}
}
