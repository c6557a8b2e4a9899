package operate

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/secretbus/secretbus/internal/output"
	"github.com/secretbus/secretbus/internal/roster"
)

func age(t time.Time) string { return duration.HumanDuration(max(time.Since(t), 0)) }

// PrintConsumers writes a table.
func PrintConsumers(w io.Writer, consumers []Consumer) error {
	t := output.NewTable(w, "CLUSTER", "CONSUMER", "STATE", "LAG", "HELD", "DEAD LETTERS", "INSTANCE", "REASON")
	for _, c := range consumers {
		colour := output.Plain
		if c.State != Active {
			colour = output.Yellow
		}
		t.Row(colour, c.Cluster, c.Consumer, string(c.State), strconv.FormatUint(c.Lag, 10),
			strconv.Itoa(c.Held), strconv.Itoa(c.DeadLetters), c.Instance, c.Reason)
	}
	return t.Flush()
}

// PrintHeld writes a table.
func PrintHeld(w io.Writer, held []Held) error {
	t := output.NewTable(w, "ID", "CLUSTER", "CONSUMER", "OBJECT", "AGE", "WAITING FOR", "REASON")
	for _, h := range held {
		colour, wait := output.Plain, string(h.WaitingFor)
		if h.WaitingFor == ForOperator {
			colour = output.Yellow
		} else if left := time.Until(h.Until); left >= time.Second {
			wait += " (" + duration.HumanDuration(left) + ")"
		}
		t.Row(colour, h.ID, h.Cluster, h.Consumer, h.Object(), age(h.Since), wait, h.Reason)
	}
	return t.Flush()
}

// PrintLetters writes a table.
func PrintLetters(w io.Writer, letters []Letter) error {
	t := output.NewTable(w, "ID", "CLUSTER", "CONSUMER", "OBJECT", "AGE", "ATTEMPTS", "REASON")
	for _, d := range letters {
		if d.Retrying {
			d.Reason = "(to be retried) " + d.Reason
		}
		t.Row(output.Plain, d.ID, d.Cluster, d.Consumer, d.Object(), age(d.Since), strconv.Itoa(d.Attempts), d.Reason)
	}
	return t.Flush()
}

// PrintStatus writes the stream, the watches, the consumers and the problems.
func PrintStatus(w io.Writer, s Status) error {
	fill := "no limit"
	if s.Stream.Fill != nil {
		fill = fmt.Sprintf("%.0f%%", 100**s.Stream.Fill)
	}
	stream := output.NewTable(w, "EVENTS", "OBJECTS", "SIZE", "FILL", "REPLICAS")
	stream.Row(output.Plain, strconv.FormatUint(s.Stream.Events, 10), strconv.FormatUint(s.Stream.Objects, 10),
		fmt.Sprintf("%.1f MiB", float64(s.Stream.Bytes)/(1<<20)), fill, strconv.Itoa(s.Stream.Replicas))
	err := stream.Flush()
	if len(s.Producers) > 0 {
		fmt.Fprintln(w)
		err = cmp.Or(err, printProducers(w, s.Producers))
	}
	if len(s.Consumers) > 0 {
		fmt.Fprintln(w)
		err = cmp.Or(err, PrintConsumers(w, s.Consumers))
	}
	fmt.Fprintln(w)
	if len(s.Problems) == 0 {
		fmt.Fprintln(w, "Nothing needs attention.")
	}
	problems := output.NewTable(w, "NEEDS ATTENTION")
	for _, p := range s.Problems {
		problems.Row(output.Red, p)
	}
	return cmp.Or(err, problems.Flush())
}

func printProducers(w io.Writer, producers []roster.Producer) error {
	t := output.NewTable(w, "CLUSTER", "PRODUCER", "AGE", "BACKLOG", "WATCH", "STATE", "REASON")
	for _, p := range producers {
		watches := p.Watches
		if len(watches) == 0 {
			watches = []roster.Watch{{}}
		}
		for _, watch := range watches {
			colour := output.Plain
			if watch.State != roster.WatchSynced {
				colour = output.Yellow
			}
			t.Row(colour, p.Cluster, p.ID, age(p.Started), strconv.Itoa(p.Backlog), watch.String(), string(watch.State), watch.Reason)
		}
	}
	return t.Flush()
}
