package main

import (
	"os"
	"runtime/debug"
)

// streamingGC suits a command that keeps next to nothing of what it reads. At
// the default its heap is so small that it is collected every few milliseconds.
const streamingGC = 400

// preferGC sets how far the heap may grow between collections, unless GOGC does.
func preferGC(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
