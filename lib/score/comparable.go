package score

import (
	"fmt"
	"slices"
	"strings"
)

// A Term is one thing in a signature that must be equal for scores to be compared. Two signatures are unlike,
// for a metric, if both have a term that bears on it and its values differ. Every view and command goes by this rule.
type Term struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	// About is what a reader calls it.
	About string `json:"about"`
	// Metrics are those that it bears on, or none for all.
	Metrics []Metric `json:"metrics,omitempty"`
	// Remedy makes scores alike in it. RUNS stands for the runs, and SPLIT for their split.
	Remedy string `json:"remedy,omitempty"`
}

// aboutImages is the About of the terms that scoring on the shared images makes equal.
const aboutImages = "images or references"

// Terms reads a signature. Another program's is a single term.
func Terms(signature string) (terms []Term) {
	fields := signatureFields(signature)
	if signature == "" {
		return nil
	} else if fields["protocol"] == "" {
		return []Term{{Key: "protocol", Value: signature, About: "signature"}}
	}
	const compare = "caplab compare RUNS --split SPLIT"
	for field := range strings.SplitSeq(signature, "|") {
		key, value, _ := strings.Cut(field, ":")
		t := Term{Key: key, Value: value, About: "version of the metric", Remedy: compare + " --metrics full"}
		switch own, isOwn := strings.CutPrefix(key, "metric."); {
		case key == "images" || key == "refs" || key == "data":
			t.About, t.Remedy = aboutImages, compare
		case key == "protocol" || key == "tokenizer":
			t.About, t.Remedy = "protocol", compare+" --protocol coco"
		case key == "meteor":
			t.Metrics = []Metric{METEOR}
		case key == "bertscore":
			t.Metrics = slices.DeleteFunc(slices.Clone(builtInMetrics), func(m Metric) bool { return !m.IsSemantic() })
		case key == "siglip":
			t.Metrics = []Metric{SigLIPScore}
		case key == "classes":
			t.Metrics = objectMetrics
		case key == "version" && fields["classes"] != "": // which is then that of the object metrics alone
			t.Key, t.Metrics = "objects' version", objectMetrics
		case isOwn:
			t.Metrics, t.Remedy = []Metric{Metric(own)}, `lab.Lab{}.Evaluate(ctx, run, "SPLIT", lab.Options{}) for each run, where the metric is registered`
		}
		terms = append(terms, t)
	}
	return terms
}

// A mismatch is a term of one signature, and its value in another.
type mismatch struct {
	Term
	other string
}

func mismatches(a, b string) (all []mismatch) {
	theirs := Terms(b)
	for _, t := range Terms(a) {
		if i := slices.IndexFunc(theirs, func(other Term) bool { return other.Key == t.Key }); i >= 0 && theirs[i].Value != t.Value {
			all = append(all, mismatch{t, theirs[i].Value})
		}
	}
	return all
}

// MeasuredAlike reports whether a metric means the same under two signatures, whatever images it was measured on.
func MeasuredAlike(a, b string, metric Metric) bool {
	return !slices.ContainsFunc(mismatches(a, b), func(m mismatch) bool {
		return m.About != aboutImages && (m.Metrics == nil || slices.Contains(m.Metrics, metric))
	})
}

// CheckComparable returns nil if scores with these two signatures can stand side by side, and otherwise a warning that
// names each differing [Term], and what makes them alike. A setting of a metric that only one side computed is no difference.
func CheckComparable(a, b string) error {
	if a != b && (signatureFields(a)["protocol"] == "" || signatureFields(b)["protocol"] == "") {
		return fmt.Errorf("the scores may not be comparable: their signatures are %q and %q", a, b)
	}
	var differences, remedies []string
	for _, m := range mismatches(a, b) {
		differences = append(differences, fmt.Sprintf("%s (%s against %s)", m.Key, m.Value, m.other))
		if !slices.Contains(remedies, m.Remedy) {
			remedies = append(remedies, m.Remedy)
		}
	}
	if len(differences) == 0 {
		return nil
	}
	return fmt.Errorf("the scores are not comparable: their signatures differ in %s; to make them alike: %s", strings.Join(differences, ", "), strings.Join(remedies, ", and "))
}
