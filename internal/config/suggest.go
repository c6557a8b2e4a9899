package config

import (
	"fmt"
	"strings"
)

// suggest names the field that was probably meant, or else all of them.
func suggest(typed string, names []string) string {
	const longestField = 40
	best, bestDistance := "", min(3, len(typed)/2+1)
	for _, name := range names {
		if len(typed) > longestField {
			break
		}
		if d := distance(strings.ToLower(typed), strings.ToLower(name)); d < bestDistance {
			best, bestDistance = name, d
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "remove it, or use one of " + strings.Join(names, ", ")
}

// distance counts the insertions, deletions and substitutions that turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			substitution := diagonal
			if a[i] != b[j] {
				substitution++
			}
			diagonal, row[j+1] = row[j+1], min(substitution, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
