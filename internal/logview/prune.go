package logview

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/secretbus/secretbus/internal/output"
	"github.com/secretbus/secretbus/internal/prune"
)

// Plan prints what a prune would remove: in a table a row for each kind in a
// cluster, and in JSON a line for each object.
func (v View) Plan(p *prune.Plan) error {
	defer func() {
		for _, reason := range slices.Sorted(maps.Keys(p.Kept)) {
			v.Warn("Keeping %s: %s.", Count(p.Kept[reason], "event"), reason)
		}
	}()
	if v.json() {
		for _, cut := range p.Cuts {
			if err := output.JSON(v.Out, cut); err != nil {
				return err
			}
		}
		return nil
	}
	table := output.NewTable(v.Out, "CLUSTER", "KIND", "EVENTS", "OBJECTS TRIMMED", "OBJECTS FORGOTTEN")
	var events, trimmed, forgotten int
	for i, cut := range p.Cuts {
		if events += cut.Events; cut.Whole {
			forgotten++
		} else {
			trimmed++
		}
		if next := p.Cuts[i+1:]; len(next) == 0 || next[0].Cluster != cut.Cluster || next[0].GroupKind() != cut.GroupKind() {
			table.Row(output.Plain, cut.Cluster, cut.GroupKind(), strconv.Itoa(events), strconv.Itoa(trimmed), strconv.Itoa(forgotten))
			events, trimmed, forgotten = 0, 0, 0
		}
	}
	return table.Flush()
}

// Confirm asks a question, and returns an error unless the answer is yes.
func (v View) Confirm(ctx context.Context, in io.Reader, question string) error {
	fmt.Fprint(v.Err, question, " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(in).ReadString('\n')
		answers <- answer
	}()
	select {
	case answer := <-answers:
		if answer == "" {
			fmt.Fprintln(v.Err)
			return errors.New("no answer, so nothing was removed; --yes goes ahead without asking")
		}
		if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
			return errors.New("nothing was removed")
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
