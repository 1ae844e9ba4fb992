package track

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Summary is what run.json keeps of a metric.
type Summary struct {
	Count    int    `json:"count"`
	Last     Number `json:"last"`
	LastStep int64  `json:"last_step"`
	// Best is the highest value, or the lowest for a metric in [Run.Minimize].
	// It is NaN only if every value was.
	Best     Number `json:"best"`
	BestStep int64  `json:"best_step"`
}

// summarize folds points into summaries.
func summarize(summaries map[string]Summary, minimize []string, points []Point) {
	for _, point := range points {
		s, value := summaries[point.Name], Number(point.Value)
		better := value > s.Best
		if slices.Contains(minimize, point.Name) {
			better = value < s.Best
		}
		if better || s.Count == 0 || math.IsNaN(float64(s.Best)) {
			s.Best, s.BestStep = value, point.Step
		}
		s.Count, s.Last, s.LastStep = s.Count+1, value, point.Step
		summaries[point.Name] = s
	}
}

// A Number is a float64 that JSON can always hold: NaN and the infinities are
// written as the strings "NaN", "+Inf" and "-Inf".
type Number float64

// MarshalJSON implements [json.Marshaler].
func (n Number) MarshalJSON() ([]byte, error) {
	value := float64(n)
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return json.Marshal(strconv.FormatFloat(value, 'g', -1, 64))
	}
	return json.Marshal(value)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (n *Number) UnmarshalJSON(data []byte) error {
	value, err := strconv.ParseFloat(strings.Trim(string(data), `"`), 64)
	*n = Number(value)
	return err
}
