// Package logging sets up the program's log, and routes client-go's into it.
package logging

import (
	"fmt"
	"io"
	"time"

	"github.com/go-logr/logr"
	"github.com/rs/zerolog"
	"k8s.io/klog/v2"

	"github.com/secretbus/secretbus/internal/output"
)

// New returns a logger. The format "auto" is text on a terminal and JSON elsewhere.
func New(w io.Writer, level, format string) (zerolog.Logger, error) {
	levels := map[string]zerolog.Level{
		"debug": zerolog.DebugLevel, "info": zerolog.InfoLevel, "warn": zerolog.WarnLevel, "error": zerolog.ErrorLevel,
	}
	least, ok := levels[level]
	if !ok {
		return zerolog.Nop(), fmt.Errorf("--log-level: %q is not a level; use debug, info, warn or error", level)
	}
	switch {
	case format == "text", format == "auto" && output.IsTerminal(w):
		w = zerolog.ConsoleWriter{Out: w, NoColor: !output.Colourful(w), TimeFormat: time.TimeOnly, FormatPrepare: escapeMessage}
	case format != "json" && format != "auto":
		return zerolog.Nop(), fmt.Errorf("--log-format: %q is not a format; use auto, json or text", format)
	}
	return zerolog.New(w).Level(least).With().Timestamp().Logger(), nil
}

// escapeMessage keeps a message from driving the terminal. The writer quotes the other fields.
func escapeMessage(fields map[string]any) error {
	if message, ok := fields[zerolog.MessageFieldName].(string); ok {
		fields[zerolog.MessageFieldName] = output.Escape(message)
	}
	return nil
}

// RouteKlog sends client-go's log lines to log. Call it before any client starts.
func RouteKlog(log zerolog.Logger) {
	log = log.With().Str("from", "client-go").Logger()
	sink := klogSink{log: log, rare: log.Sample(&zerolog.BurstSampler{Burst: 5, Period: time.Minute})}
	klog.SetLoggerWithOptions(logr.New(sink), klog.ContextualLogger(true))
}

// klogSink passes on only plain values: client-go logs whole objects on some
// errors, and request bodies at high verbosity.
type klogSink struct {
	log, rare zerolog.Logger
}

func (klogSink) Init(logr.RuntimeInfo) {}

func (s klogSink) Enabled(level int) bool {
	return level == 0 && s.log.GetLevel() <= zerolog.DebugLevel
}

func (s klogSink) Info(_ int, msg string, pairs ...any) {
	withPlain(s.log.Debug(), pairs).Msg(output.Escape(msg))
}

func (s klogSink) Error(err error, msg string, pairs ...any) {
	withPlain(s.rare.Warn().Err(err), pairs).Msg(output.Escape(msg))
}

func (s klogSink) WithValues(...any) logr.LogSink { return s }

func (s klogSink) WithName(string) logr.LogSink { return s }

func withPlain(e *zerolog.Event, pairs []any) *zerolog.Event {
	for i := 0; i+1 < len(pairs); i += 2 {
		key, _ := pairs[i].(string)
		switch value := pairs[i+1].(type) {
		case string, bool, int, int64, time.Duration, klog.ObjectRef, error:
			e = e.Str(key, fmt.Sprint(value))
		}
	}
	return e
}
