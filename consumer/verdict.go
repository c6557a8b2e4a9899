package consumer

import "time"

// Terminal marks a failure that no retry can mend. The event becomes a dead
// letter at once. Terminal(nil) is nil.
func Terminal(err error) error {
	if err == nil {
		return nil
	}
	return terminalError{err}
}

// Unavailable marks a failure caused by something that is away and will be
// back. The event is retried with backoff for as long as that takes, and uses
// up no attempt. Unavailable(nil) is nil.
func Unavailable(err error) error {
	if err == nil {
		return nil
	}
	return unavailableError{err}
}

// Later says "not yet": hand the event over again at the given time. It is no
// failure. After a restart the event may come sooner, so check again.
func Later(at time.Time, reason string) error {
	return &WaitError{Until: at, Reason: reason}
}

// Hold keeps the event until an operator releases or drops it or, with
// [Config.LatestOnly], a newer one supersedes it. It is no failure.
func Hold(reason string) error {
	return &WaitError{Reason: reason, ForOperator: true}
}

// WaitError is what [Later] and [Hold] return.
type WaitError struct {
	Reason string
	// Until is when to come back, unless ForOperator is set.
	Until       time.Time
	ForOperator bool
}

func (e *WaitError) Error() string { return "held: " + e.Reason }

type terminalError struct{ error }

func (e terminalError) Unwrap() error { return e.error }

type unavailableError struct{ error }

func (e unavailableError) Unwrap() error { return e.error }
