package check

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"strings"
)

// needleSize is how much of each form is searched for: enough never to match
// by chance, and little enough to find a hash that was cut short.
const needleSize = 16

// needles finds any of many strings in one pass.
type needles struct {
	forms map[[needleSize]byte]string
	// hints spares most positions the map.
	hints []bool
}

// hintsPerSecret leaves most hints unset, with some 40 forms of each secret.
const hintsPerSecret = 1024

func (n *needles) hint(b []byte) uint64 {
	const spread = 0x9e3779b97f4a7c15
	index, _ := bits.Mul64(binary.LittleEndian.Uint64(b)*spread, uint64(len(n.hints)))
	return index
}

func (n *needles) add(form, text string) {
	needle := [needleSize]byte([]byte(text))
	n.forms[needle], n.hints[n.hint(needle[:])] = form, true
}

// addEncoded adds data as it is, in hex, and in base64 wherever it may lie in a longer text.
func (n *needles) addEncoded(form string, data []byte) {
	n.add(form, string(data))
	n.add(form+" in hex", hex.EncodeToString(data))
	for skip := range 3 {
		n.add(form+" in base64", base64.StdEncoding.EncodeToString(data[skip:]))
		n.add(form+" in base64", base64.RawURLEncoding.EncodeToString(data[skip:]))
	}
}

func (n *needles) addSecret(secret string) {
	value := []byte(secret)
	md, one, short, long := md5.Sum(value), sha1.Sum(value), sha256.Sum256(value), sha512.Sum512(value)
	n.addEncoded("a secret", value)
	for _, sum := range [][]byte{md[:], one[:], short[:], long[:]} {
		n.addEncoded("an unkeyed hash", sum)
	}
}

func (n *needles) find(data []byte) (form string, offset int) {
	for i := 0; i+needleSize <= len(data); i++ {
		if n.hints[n.hint(data[i:])] {
			if form, found := n.forms[[needleSize]byte(data[i:])]; found {
				return form, i
			}
		}
	}
	return "", -1
}

func (c *checker) checkLeaks() {
	if len(c.Places) == 0 {
		return
	}
	secrets := map[string]bool{}
	for _, secret := range c.Hidden {
		secrets[secret] = true
	}
	for path, writes := range c.Writes {
		for _, w := range writes {
			for _, value := range w.Data {
				if strings.HasPrefix(path, "secret/") {
					secrets[value] = true
				}
			}
		}
	}
	n := needles{forms: map[[needleSize]byte]string{}, hints: make([]bool, 1+hintsPerSecret*len(secrets))}
	for secret := range secrets {
		n.addSecret(secret)
	}
	c.report.Secrets = len(secrets)
	for name, data := range c.Places {
		c.report.Searched += len(data)
		if form, offset := n.find(data); offset >= 0 {
			c.fail(Leak, name, "holds %s at byte %d", form, offset)
		}
	}
}
