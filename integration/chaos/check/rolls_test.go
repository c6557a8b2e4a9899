package check

import "testing"

func TestADeletedSecretOwesARollOnlyIfItHeldTheOptionalKey(t *testing.T) {
	data := map[string]string{"password": "one"}
	for key, owed := range map[string]int{"password": 1, "token": 0} {
		c := &checker{Evidence: Evidence{Writes: map[string][]Write{"secret/a/b": {{Data: data}, {Data: data, Deleted: true}}}}}
		c.checkRolls(Workload{Name: "app", Sources: []Source{{Path: "secret/a/b", Key: key, Optional: true}}})
		if got := c.report.Violations; len(got) != owed {
			t.Errorf("key %s: violations are %v, want %d", key, got, owed)
		}
	}
}
