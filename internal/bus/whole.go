package bus

import "context"

// ReadWhole reads the events stored when it starts, or returns [ErrImporting],
// before any call of fn, if they are only part of an import.
func (b *Bus) ReadWhole(ctx context.Context, subjects []string, fn func(Message) error) error {
	if err := b.CheckImport(ctx); err != nil {
		return err
	}
	checked := false
	return b.Events.Read(ctx, Query{Subjects: subjects}, func(m Message) error {
		// An import may have begun between the first check and the fixing of the end.
		if !checked {
			if err := b.CheckImport(ctx); err != nil {
				return err
			}
			checked = true
		}
		return fn(m)
	})
}
