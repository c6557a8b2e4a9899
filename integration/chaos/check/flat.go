package check

import "slices"

const (
	// goroutineSlack allows for what starts on first use, such as a connection.
	goroutineSlack = 5
	// The heap may grow by a share and a fixed amount, for caches that are bounded.
	heapShare = 0.15
	heapSlack = 1 << 19
)

// GoroutinesFlat reports whether the count at rest is back to what it was.
func (s Survivor) GoroutinesFlat() bool { return s.After <= s.Before+goroutineSlack }

// HeapQuarters returns the median heap in each quarter of the samples.
func (s Survivor) HeapQuarters() (medians [4]float64) {
	for q := range medians {
		part := slices.Sorted(slices.Values(s.Heap[q*len(s.Heap)/4 : (q+1)*len(s.Heap)/4]))
		if len(part) > 0 {
			medians[q] = part[len(part)/2]
		}
	}
	return medians
}

func (c *checker) checkFlat(s Survivor) {
	if !s.GoroutinesFlat() {
		c.fail(Flat, s.Name, "has %d goroutines at rest, and began with %d", s.After, s.Before)
	}
	// The first quarter is the warm-up.
	if heap := s.HeapQuarters(); heap[3] > heap[1]*(1+heapShare)+heapSlack {
		c.fail(Flat, s.Name, "its heap grew from %.0f to %.0f bytes", heap[1], heap[3])
	}
}
