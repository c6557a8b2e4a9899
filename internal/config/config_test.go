package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

const clean = `cluster: prod
producer:
  watch:
    - {kind: Secret, namespace: a}
    - {kind: Secret, namespace: "0755", selector: "example.com/team=a"}
restart:
  cooldown: 0s
  reloaderAnnotations: true
cleanup:
  breaker: {max: 3}
`

func parse(t *testing.T, text string) File {
	t.Helper()
	file, err := Parse("bus.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestFieldsLeftOutKeepTheirDefaults(t *testing.T) {
	f := parse(t, clean)
	if f.Cluster != "prod" || f.Producer.Watch[1].Namespace != "0755" || f.Restart.Cooldown != 0 || !f.Restart.ReloaderAnnotations ||
		f.Restart.DeleteGrace != 10*time.Second || f.Cleanup.Breaker.Max != 3 || f.Cleanup.Breaker.Window != 10*time.Minute {
		t.Errorf("read %+v", f)
	}
	for _, empty := range []string{"", "# nothing\n", "---\n", "{}", "producer:\nrestart:\n  rules:\n"} {
		if f := parse(t, empty); !reflect.DeepEqual(f, Default()) {
			t.Errorf("%q reads as %+v", empty, f)
		}
	}
}

func utf16LE(text string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		b = append(b, byte(unit), byte(unit>>8))
	}
	return string(b)
}

func TestEveryWayOfSavingReadsTheSame(t *testing.T) {
	const asJSON = "{\n\t\"cluster\": \"prod\",\n\t\"producer\": {\"watch\": [{\"kind\":\"Secret\",\"namespace\":\"a\"}," +
		`{"kind":"Secret","namespace":"0755","selector":"example.com\/team=a"}]},` +
		"\n\t\"restart\":\t{\"cooldown\": \"0s\", \"reloaderAnnotations\": true}, \"cleanup\": {\"breaker\": {\"max\": 3}}\n}"
	want := parse(t, clean)
	for name, text := range map[string]string{
		"BOM":             "\ufeff" + clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":          utf16LE(clean),
		"document marks":  "\ufeff---\n" + clean + "---\n",
		"no last newline": strings.TrimSpace(clean),
		"unquoted digits": strings.Replace(clean, `"0755"`, "0755", 1),
		"JSON":            asJSON,
		"JSON with a BOM": "\ufeff" + strings.ReplaceAll(asJSON, "\n", "\r\n"),
		"anchors": strings.NewReplacer(
			"cluster: prod", "x-name: &name prod\ncluster: *name",
			"{kind: Secret, namespace: a}", "&first {kind: Secret, namespace: a}",
			`{kind: Secret, namespace: "0755"`, `{<<: *first, namespace: "0755"`,
		).Replace(clean),
	} {
		t.Run(name, func(t *testing.T) {
			if got := parse(t, text); !reflect.DeepEqual(got, want) {
				t.Errorf("read %+v", got)
			}
		})
	}
}

func TestAFaultNamesTheFileTheFieldAndTheRemedy(t *testing.T) {
	for text, want := range map[string]string{
		"restart:\n  cooldwon: 1s":                                     `bus.yaml:2: restart.cooldwon: unknown field; did you mean "cooldown"?`,
		"Cluster: a":                                                   `bus.yaml:1: Cluster: unknown field; did you mean "cluster"?`,
		"nats: x":                                                      `bus.yaml:1: nats: unknown field; remove it, or use one of cluster, producer, restart, cleanup`,
		"\"\\e[2J\": x":                                                `bus.yaml:1: "\x1b[2J": unknown field`,
		"cluster: a\ncluster: b":                                       `bus.yaml:2: cluster: duplicate key, first set on line 1; remove one of the two`,
		`{"cluster": "a", "cluster": "b"}`:                             `bus.yaml:1: cluster: duplicate key`,
		"restart:\n  cooldown: 10":                                     `bus.yaml:2: restart.cooldown: "10" is not a duration; write a number with a unit`,
		"restart:\n  cooldown: -1s":                                    `bus.yaml:2: restart.cooldown: `,
		"restart: {maxConcurrent: 1.5}":                                `bus.yaml:1: restart.maxConcurrent: "1.5" is not a whole number`,
		"restart: {reloaderAnnotations: sure}":                         `bus.yaml:1: restart.reloaderAnnotations: "sure" is not true or false`,
		"producer:\n  watch: {kind: Secret}":                           `bus.yaml:2: producer.watch: must be a list`,
		"producer:\n  watch: [Secret]":                                 `bus.yaml:2: producer.watch[0]: must be a map`,
		"producer:\n  watch:\n  - kind: Secret\n    name:":             `bus.yaml:4: producer.watch[0].name: has no value`,
		"producer:\n  watch:\n  - {namespace: a}":                      `bus.yaml:3: producer.watch[0].kind: `,
		"producer:\n  watch:\n  - kind: secrets\n    selector: a in (": `bus.yaml:4: producer.watch[0].selector: `,
		"cluster: ' prod'":                                             `bus.yaml:1: cluster: " prod" has control characters or surrounding spaces`,
		"cluster: a\n---\ncluster: b":                                  `bus.yaml: line 3: a second YAML document`,
		"restart:\n\tcooldown: 1s":                                     `bus.yaml: line 2: `,
		"```yaml\ncluster: a\n```":                                     `bus.yaml: line 1: a Markdown fence`,
		"cluster:\u00a0a\nrestart: {}":                                 `bus.yaml: line 2: mapping values are not allowed in this context; line 1 has a no-break space`,
		"- a":                                                          `bus.yaml: must be a map`,
		"restart: &a {<<: *a}":                                         `bus.yaml:1: restart: << merges a map into itself`,
	} {
		if _, err := Parse("bus.yaml", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q\n gives %v\n want %s", text, err, want)
		}
	}
}

func TestAliasesThatMultiplyAreRefused(t *testing.T) {
	text := "x-a: &a {cooldown: 1s}\n"
	for last := 'a'; last < 'k'; last++ {
		text += strings.NewReplacer("L", string(last), "N", string(last+1)).Replace("x-N: &N {<<: [*L, *L, *L, *L, *L, *L, *L, *L]}\n")
	}
	if _, err := Parse("bus.yaml", []byte(text+"restart: *k")); err == nil || !strings.Contains(err.Error(), "aliases expand") {
		t.Errorf("got %v", err)
	}
}

func TestLoadRefusesWhatIsNoConfigurationFile(t *testing.T) {
	dir := t.TempDir()
	big := filepath.Join(dir, "big.yaml")
	if err := os.WriteFile(big, []byte(strings.Repeat("#", maxFileBytes+1)), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		big: "over 1 MiB", "/dev/zero": "over 1 MiB", dir: "is a directory", filepath.Join(dir, "none"): "no such file",
	} {
		if _, err := Load(path); err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", path, err, want)
		}
	}
}
