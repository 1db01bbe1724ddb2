package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Unknown stands in a job's text for the Object of an input that is yet to be computed.
const Unknown = "unknown"

// Changes lists how one job's text differs from another's, as in "steps: 2000 -> 4000".
func Changes(before, after string) []string {
	oldHead, oldSettings := split(before)
	newHead, newSettings := split(after)
	if oldHead[typeWord] != newHead[typeWord] {
		return []string{Change("type", oldHead[typeWord], newHead[typeWord])}
	}
	var changes []string
	for _, word := range []string{versionWord, engineWord} {
		if oldHead[word] != newHead[word] {
			changes = append(changes, Change("code "+word, oldHead[word], newHead[word]))
		}
	}
	if oldHead[streamWord] != newHead[streamWord] {
		changes = append(changes, "random stream changed")
	}
	for _, name := range Union(oldSettings, newSettings) {
		changes = append(changes, compare(name, oldSettings[name], newSettings[name])...)
	}
	return changes
}

func split(text string) (head, settings map[string]string) {
	head, settings = map[string]string{}, map[string]string{}
	for _, line := range lines(text) {
		if line.head {
			head[line.name] = line.value
		} else {
			settings[line.name] = line.value
		}
	}
	return head, settings
}

// Union lists the keys of two maps in order.
func Union[V any](a, b map[string]V) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}

var objectName = regexp.MustCompile(`"([0-9a-f]{64}[.a-z0-9]*|` + Unknown + `)"`)

// brief is the most characters of a value that a change quotes.
const brief = 60

// compare descends into two JSON values, either of which may be absent, until they are brief.
func compare(name, before, after string) []string {
	opaque := objectName.MatchString(before) || objectName.MatchString(after) || before+after == "{}"
	switch {
	case before == after, before != "" && after == `"`+Unknown+`"`:
		return nil
	case opaque && before == "":
		return []string{name + " added"}
	case opaque && after == "":
		return []string{name + " removed"}
	}
	if was, now, ok := both[map[string]json.RawMessage](before, after); ok {
		return compareMaps(name, was, now)
	}
	long := opaque || max(len(before), len(after)) > brief
	if was, now, ok := both[[]json.RawMessage](before, after); ok && long {
		if len(was) != len(now) {
			return []string{fmt.Sprintf("%s: %d -> %d values", name, len(was), len(now))}
		}
		var changes []string
		for i := range was {
			changes = append(changes, compare(fmt.Sprintf("%s[%d]", name, i), string(was[i]), string(now[i]))...)
		}
		return changes
	}
	if opaque {
		return []string{name + " changed"}
	}
	if was, now, ok := both[string](before, after); ok && strings.Contains(was, "\n") {
		return []string{Change(name, linesNotIn(was, now), linesNotIn(now, was))}
	}
	return []string{Change(name, before, after)}
}

func compareMaps(name string, was, now map[string]json.RawMessage) []string {
	if file := string(now["name"]); len(now) == 2 && file != "" && objectName.Match(now["content"]) {
		if string(was["name"]) == file {
			return []string{name + ": " + file + " changed"}
		}
		return []string{Change(name, string(was["name"]), file)}
	}
	var changes []string
	for _, key := range Union(was, now) {
		changes = append(changes, compare(fmt.Sprintf("%s[%q]", name, key), string(was[key]), string(now[key]))...)
	}
	return changes
}

func both[T any](before, after string) (was, now T, ok bool) {
	ok = json.Unmarshal([]byte(before), &was) == nil && json.Unmarshal([]byte(after), &now) == nil
	return was, now, ok
}

func linesNotIn(text, other string) string {
	others := strings.Split(other, "\n")
	slices.Sort(others)
	kept := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		_, found := slices.BinarySearch(others, line)
		return found
	})
	return strings.Join(strings.Fields(strings.Join(kept, " ")), " ")
}

// Change writes "name: before -> after". It shortens long values to where they begin to differ.
func Change(name, before, after string) string {
	was, now := []rune(before), []rune(after)
	same := 0
	for same < min(len(was), len(now)) && was[same] == now[same] {
		same++
	}
	excerpt := func(text []rune) string {
		if len(text) == 0 {
			return "unset"
		}
		if max(len(was), len(now)) > brief && same > brief/2 {
			text = append([]rune("..."), text[same-brief/3:]...)
		}
		if len(text) > brief {
			return string(text[:brief]) + "..."
		}
		return string(text)
	}
	return name + ": " + excerpt(was) + " -> " + excerpt(now)
}
