package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"
)

// journal records what the run did, with times that match the processes' logs.
type journal struct {
	file    *os.File
	log     *log.Logger
	started time.Time
}

func newJournal(dir string) (*journal, error) {
	file, err := os.Create(filepath.Join(dir, "journal.log"))
	return &journal{file, log.New(file, "", log.LUTC|log.Ltime|log.Lmicroseconds), time.Now()}, err
}

func (j *journal) note(format string, args ...any) { j.log.Printf(format, args...) }

// say prints as well.
func (j *journal) say(format string, args ...any) {
	j.note(format, args...)
	fmt.Printf("%4.0fs  %s\n", time.Since(j.started).Seconds(), fmt.Sprintf(format, args...))
}
