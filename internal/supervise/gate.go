package supervise

import "time"

const (
	pollEvery = 200 * time.Millisecond
	// kubeletLag is well past the time that a kubelet takes to update a volume.
	kubeletLag = 5 * time.Minute
)

type verdict int

const (
	wait verdict = iota
	act
	// overdue is wait, said once when the files are later than a kubelet would be.
	overdue
)

// gate holds actions until the files differ from what the command has loaded.
// It does no I/O.
//
// Nothing tells which change the files show: after two events, they may take
// both in one step, or one now and one a minute later. So each event is good
// for one action, and those left over lapse after kubeletLag.
type gate struct {
	loaded digest // as of the last start or signal
	seen   digest // at the last poll
	polled time.Time

	owed      int
	announced time.Time
	answered  bool // an action followed the newest event
	warned    bool
}

func (g *gate) announce(events int, now time.Time) {
	if events > 0 {
		g.owed += events
		g.announced, g.answered, g.warned = now, false, false
	}
}

func (g *gate) waiting() bool { return g.owed > 0 }

// poll acts only on content that two polls in a row have seen, and so never on
// a file in mid-swap or half written.
func (g *gate) poll(content digest, now time.Time) verdict {
	settled := content == g.seen
	g.seen, g.polled = content, now
	switch {
	case !settled || !g.waiting():
	case content != g.loaded:
		g.loaded, g.answered = content, true
		g.owed--
		return act
	case now.Sub(g.announced) < kubeletLag:
	case g.answered:
		g.owed = 0
	case !g.warned:
		g.warned = true
		return overdue
	}
	return wait
}
