package query

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	assignment = regexp.MustCompile(`([\pL_][\pL\d_.]*) *==? *("[^"]*"|'[^']*'|[^\s,()=]+)(, *)?`)
	// notFirst is a negation that takes only the value after it, where the whole test was meant.
	notFirst = regexp.MustCompile(`(?:\bnot +|!)("[^"]*"|'[^']*'|[\pL\d_.]+) +(in|contains|matches|startsWith|endsWith) `)
)

// Repair returns a condition that works on the records, and that is likely what one which does not was meant to be. It is "" if there is none.
func Repair(source string, records []Values) string {
	keys := map[string]bool{}
	for _, record := range records {
		if record["name"] == source {
			return fmt.Sprintf("name == %q", source)
		}
		for key := range record {
			keys[key] = true
		}
	}
	shortestFirst := slices.SortedFunc(maps.Keys(keys), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	repaired := assignment.ReplaceAllStringFunc(notFirst.ReplaceAllString(source, "$1 not $2 "), func(match string) string {
		parts := assignment.FindStringSubmatch(match)
		key, value, joint := parts[1], parts[2], ""
		if parts[3] != "" {
			joint = " and "
		}
		if i := slices.IndexFunc(shortestFirst, func(known string) bool { return strings.HasSuffix("."+known, "."+key) }); i >= 0 {
			key = typed(shortestFirst[i])
		}
		if _, err := strconv.ParseFloat(value, 64); err != nil && !keys[value] && !strings.ContainsAny(value[:1], `"'`) && !slices.Contains([]string{"true", "false", "nil"}, value) {
			value = strconv.Quote(value)
		}
		return key + " == " + value + joint
	})
	q, err := Condition(repaired)
	if err != nil {
		return ""
	}
	for _, record := range records {
		if outcome, err := q.Run(record); err != nil || outcome != true && outcome != false {
			return ""
		}
	}
	if q.CheckKeys() != nil {
		return ""
	}
	return repaired
}
