package main

import (
	"os"
	"runtime/debug"
)

const (
	// streamingGC suits a command that keeps next to nothing of what it reads. At
	// the default its heap is so small that it is collected every few milliseconds.
	streamingGC = 400
	// producerGC suits a heap that is one lasting entry per object. The default
	// would double it with the values that have just been fingerprinted.
	producerGC = 50
)

// preferGC sets how far the heap may grow between collections, unless GOGC does.
func preferGC(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
