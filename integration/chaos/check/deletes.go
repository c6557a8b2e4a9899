package check

import "slices"

// deletedByDriver reports whether the driver's own delete of an object succeeded.
func (c *checker) deletedByDriver(path, uid string) bool {
	return slices.ContainsFunc(c.Writes[path], func(w Write) bool { return w.Deleted && w.UID == uid })
}

// checkCleaned holds each registration that left for good to an outcome, and
// to the removal of its credentials.
func (c *checker) checkCleaned() {
	reported, counted := c.cleanupOutcomes(), map[string]bool{}
	for _, cred := range c.Credentials {
		writes, events := c.Writes[cred.Owner], c.events[cred.Owner]
		if last := writes[len(writes)-1]; !last.Deleted || last.UID != cred.OwnerUID {
			continue
		}
		first := !counted[cred.Owner]
		counted[cred.Owner] = true
		// Across a gap only the net change is promised, and here there is none.
		if !slices.ContainsFunc(events, func(e event) bool { return e.Data.UID == cred.OwnerUID }) {
			if first {
				c.report.Unseen++
			}
			continue
		}
		if !cred.Protected && c.Cluster[cred.Path].UID == cred.UID {
			c.fail(Cleaned, cred.Owner, "has left, and %s is still there", cred.Path)
		}
		if first {
			if c.report.Cleanups++; !reported[events[len(events)-1].ID] {
				c.fail(Cleaned, cred.Owner, "has left, and no outcome reports a cleanup")
			}
		}
	}
}

// checkSpared accounts for every object that the driver made: it is as the
// driver left it, or the driver deleted it, or its owner had been deleted.
func (c *checker) checkSpared() {
	doomed := map[string]bool{}
	for _, cred := range c.Credentials {
		doomed[cred.UID] = !cred.Protected && !cred.LostEarly && c.deletedByDriver(cred.Owner, cred.OwnerUID)
	}
	for path, writes := range c.Writes {
		for i, w := range writes {
			if w.Deleted || (i+1 < len(writes) && writes[i+1].UID == w.UID) {
				continue
			}
			switch now := c.Cluster[path]; {
			case now.UID == w.UID && !now.same(w):
				c.fail(Spared, path, "was altered, and not by the driver")
			case now.UID != w.UID && !doomed[w.UID]:
				c.fail(Spared, path, "was deleted with no cause (UID %s)", w.UID)
			}
		}
	}
}
