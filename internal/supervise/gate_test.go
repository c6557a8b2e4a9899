package supervise

import (
	"testing"
	"time"
)

func TestGateActsOnlyOnAnEventAndNewContent(t *testing.T) {
	type step struct {
		after   time.Duration
		events  int
		content byte
		want    verdict
	}
	for name, steps := range map[string][]step{
		"the event comes first": {{events: 1}, {content: 1, want: act}, {content: 2}},
		"the file comes first":  {{content: 1}, {events: 1, content: 1, want: act}},
		"the file never changes, or very late": {
			{events: 1}, {after: kubeletLag, want: overdue}, {after: time.Hour}, {content: 1, want: act}},
		"two events, and the file takes two steps": {
			{events: 2}, {content: 1, want: act}, {content: 1}, {after: time.Minute, content: 2, want: act}, {content: 3}},
		"two events, and the file takes one step": {
			{events: 2}, {content: 2, want: act}, {after: kubeletLag, content: 2}, {content: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			var g gate
			now := time.Unix(0, 0)
			for i, s := range steps {
				now = now.Add(s.after)
				g.announce(s.events, now)
				first, second := g.poll(digest{s.content}, now), g.poll(digest{s.content}, now)
				if max(first, second) != s.want || min(first, second) != wait {
					t.Errorf("step %d: two polls gave %d and %d, want %d once", i+1, first, second, s.want)
				}
			}
		})
	}
}

func TestGateIgnoresAFileInMidSwap(t *testing.T) {
	var g gate
	now := time.Unix(0, 0)
	g.announce(1, now)
	for _, content := range []byte{0, 9, 0, 0} {
		if got := g.poll(digest{content}, now); got != wait {
			t.Fatalf("verdict %d on content %d", got, content)
		}
	}
}
