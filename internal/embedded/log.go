package embedded

import (
	"fmt"

	"github.com/rs/zerolog"
)

// serverLog routes the server's log into ours. A fatal line goes to Start,
// rather than ending the process.
type serverLog struct {
	log   zerolog.Logger
	fatal chan<- string
}

func (l serverLog) Noticef(format string, v ...any) { l.log.Debug().Msgf(format, v...) }
func (l serverLog) Warnf(format string, v ...any)   { l.log.Warn().Msgf(format, v...) }
func (l serverLog) Errorf(format string, v ...any)  { l.log.Error().Msgf(format, v...) }
func (serverLog) Debugf(string, ...any)             {}
func (serverLog) Tracef(string, ...any)             {}

func (l serverLog) Fatalf(format string, v ...any) {
	select {
	case l.fatal <- fmt.Sprintf(format, v...):
	default:
		l.Errorf(format, v...)
	}
}
