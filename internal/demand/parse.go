package demand

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/secretbus/secretbus/internal/kinds"
)

// everything stands for every name, or alone, for every namespace too.
const everything = "*"

// Parse reads NS/NAME, NAME for a kind with no namespaces, or KIND/NS/NAME for
// another kind than the given one. A name of "*" asks for them all.
func Parse(text, apiVersion, kind string) (Request, error) {
	r := Request{APIVersion: apiVersion, Kind: kind}
	switch parts := strings.Split(text, "/"); {
	case len(parts) == 1:
		r.Name = parts[0]
	case len(parts) == 2 && parts[0] != "":
		r.Namespace, r.Name = parts[0], parts[1]
	case len(parts) == 3:
		r = Request{Kind: parts[0], Namespace: parts[1], Name: parts[2]}
	}
	if r.Name == "" || r.Namespace == everything {
		return r, fmt.Errorf("%q names nothing to watch; write NS/NAME, 'NS/*' for a namespace, or '*' for all of them", text)
	}
	if r.Name == everything {
		r.Name = ""
	}
	known, err := kinds.Parse(r.APIVersion, r.Kind)
	if err != nil {
		// The producer knows a custom kind's version, so only the spelling is checked.
		_, err = kinds.Parse(cmp.Or(r.APIVersion, "any/v1"), r.Kind)
		return r, err
	}
	r.APIVersion, r.Kind = known.APIVersion, known.Name
	if (known == kinds.Secret || known == kinds.ConfigMap) && r.Name != "" && r.Namespace == "" {
		return r, fmt.Errorf("%q lacks the %s's namespace; write NS/NAME", text, known.Name)
	}
	return r, nil
}
