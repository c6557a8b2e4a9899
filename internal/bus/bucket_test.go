package bus

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/secretbus/secretbus/internal/testwait"
)

func TestBucketsAreOrdinaryKeyValueBuckets(t *testing.T) {
	b, s := prepared(t)
	ctx := t.Context()
	kv, err := s.JS.KeyValue(ctx, "SECRETBUS_WATCHES")
	testwait.Must(t, err)
	_, err = kv.Put(ctx, "c.theirs", []byte("1"))
	testwait.Must(t, err)
	testwait.Must(t, b.Watches.Put(ctx, "c.ours", 2, 0))
	testwait.Must(t, b.Watches.Put(ctx, "c.gone", 3, 0))
	testwait.Must(t, kv.Delete(ctx, "c.gone"))

	if ours, err := kv.Get(ctx, "c.ours"); err != nil || string(ours.Value()) != "2" {
		t.Errorf("the library reads %v, %v", ours, err)
	}
	entries, err := b.Watches.List(ctx, "c.*")
	if err != nil || len(entries) != 2 || entries[0].Key != "c.ours" || string(entries[1].Value) != "1" {
		t.Errorf("List gives %+v, %v", entries, err)
	}
}

func TestSwapLetsOneWriterWin(t *testing.T) {
	b, _ := prepared(t)
	ctx := t.Context()
	for range 2 { // a key that never was, then a deleted one
		missing, err := b.Clusters.Get(ctx, "k")
		if err != nil || missing.Value != nil {
			t.Fatalf("Get gives %+v, %v", missing, err)
		}
		revision, err := b.Clusters.Swap(ctx, "k", "first", missing.Revision)
		testwait.Must(t, err)
		if _, err := b.Clusters.Swap(ctx, "k", "second", missing.Revision); !errors.Is(err, ErrConflict) {
			t.Errorf("the second writer got %v", err)
		}
		testwait.Must(t, b.Clusters.DeleteIf(ctx, "k", revision))
	}
}

func TestAKeyWithATimeToLiveExpires(t *testing.T) {
	b, _ := prepared(t)
	testwait.Must(t, b.Clusters.Put(t.Context(), "k", 1, time.Second))
	testwait.Eventually(t, "the key to go", func() error {
		if e, err := b.Clusters.Get(t.Context(), "k"); err != nil || e.Value != nil {
			return errors.Join(errors.New("still there"), err)
		}
		return nil
	})
}

func TestWatchStartsOverWhenTheBucketIsWiped(t *testing.T) {
	b, s := prepared(t)
	testwait.Must(t, b.Watches.Put(t.Context(), "old", 1, 0))
	heard := make(chan string, 10)
	go func() {
		_ = b.Watches.Watch(t.Context(), nil,
			func(all []Entry) { heard <- fmt.Sprint("reset to ", len(all)) },
			func(e Entry) { heard <- e.Key + "=" + string(e.Value) })
	}()
	expect := func(want string) {
		t.Helper()
		if got := testwait.Receive(t, want, heard); got != want {
			t.Fatalf("heard %q, want %q", got, want)
		}
	}
	expect("reset to 1")
	testwait.Must(t, s.Wipe())
	expect("reset to 0")
	testwait.Must(t, b.Watches.Put(t.Context(), "new", 2, 0))
	expect("new=2")
	testwait.Must(t, b.Watches.Delete(t.Context(), "new"))
	expect("new=")
}
