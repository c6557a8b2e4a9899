package embedded

import "testing"

func TestOnlyLoopbackGoesWithoutALogin(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		listen string
		login  Login
		host   string // empty if refused
	}{
		{"127.0.0.1:4222", Login{}, "127.0.0.1"},
		{"[::1]:4222", Login{}, "::1"},
		{":4222", Login{}, ""},
		{"0.0.0.0:4222", Login{}, ""},
		{"[::]:4222", Login{}, ""},
		{"192.0.2.1:4222", Login{}, ""},
		{"192.0.2.1:4222", Login{User: "ann"}, ""},
		{"192.0.2.1:4222", Login{User: "ann", Password: "p"}, "192.0.2.1"},
		{":4222", Login{Token: "t"}, "0.0.0.0"},
		{"[::]:4222", Login{PublicKey: "U"}, "::"},
	} {
		host, _, err := address(Options{Listen: c.listen, Login: c.login})
		if host != c.host || (err != nil) != (c.host == "") {
			t.Errorf("%s with %+v: got %q, %v; want %q", c.listen, c.login, host, err, c.host)
		}
	}
}

func TestLocalClientsGetAnAddressThatTheyCanDial(t *testing.T) {
	t.Parallel()
	for listening, want := range map[string]string{
		"nats://0.0.0.0:4222":   "nats://127.0.0.1:4222",
		"nats://[::]:4222":      "nats://127.0.0.1:4222",
		"nats://192.0.2.1:4222": "nats://192.0.2.1:4222",
	} {
		if got := localURL(listening); got != want {
			t.Errorf("%s: got %s, want %s", listening, got, want)
		}
	}
}
