//go:build !linux

package output

import "os"

// OnHangUp does nothing here: a closed pipe shows at the next write.
func OnHangUp(*os.File, func()) {}
