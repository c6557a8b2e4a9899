package natsconn

import (
	"errors"
	"net/url"
	"strings"
)

// The parser's own error would quote the URL.
var errNotURL = errors.New("--nats is not a URL; write nats://HOST:PORT, with any special character in a password percent-encoded")

// Redact returns the servers in a URL list without their credentials.
func Redact(list string) (string, error) {
	var servers []string
	for server := range strings.SplitSeq(list, ",") {
		if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
			// What came before may be a password's first half, cut off by its comma.
			if len(servers) > 0 && hasCredentials(server) {
				return "", errNotURL
			}
			server = "nats://" + server
		}
		u, err := url.Parse(server)
		if err != nil || u.Hostname() == "" || hasCredentials(u.Path+u.RawQuery+u.Fragment) {
			return "", errNotURL
		}
		servers = append(servers, u.Scheme+"://"+u.Host)
	}
	return strings.Join(servers, ","), nil
}

func hasCredentials(list string) bool { return strings.Contains(list, "@") }
