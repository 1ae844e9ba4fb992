// Package echart builds every chart with go-echarts: its axes, series and styles.
// The scripts of package web add the theme, the runs' colours and the tooltips.
//
// A page with a server asks for the one drawing that its controls call for. A
// file or a notebook holds a drawing for each position of its controls.
package echart

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"
	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/caplab/caplab/internal/view/runview"
)

// A Chart is one ECharts option, with what the page puts about it.
type Chart struct {
	Title  string          `json:"title"`
	Option json.RawMessage `json:"option"`
	// Height and MinWidth are in pixels. A chart that is wider than its place scrolls.
	Height   int    `json:"height,omitempty"`
	MinWidth int    `json:"minWidth,omitempty"`
	Note     string `json:"note,omitempty"`
}

// A Builder is any of go-echarts' charts.
type Builder interface {
	Validate()
	JSON() map[string]any
	GetAssets() opts.Assets
}

// optionOf takes the place of go-echarts' renderer, which loads ECharts from the
// network, lets text end its script or become code, and draws nothing for one NaN.
func optionOf(b Builder) (json.RawMessage, error) {
	b.Validate()
	option := b.JSON()
	if colours, ok := option["color"].([]string); ok && slices.Equal(colours, stockColours) {
		delete(option, "color") // the page has its own
	}
	return jsonv2.Marshal(option, jsonv1.DefaultOptionsV1(), jsonv2.WithMarshalers(gaps))
}

var stockColours = charts.NewLine().Colors

// gaps write null for a number that is not finite, which ECharts draws as a gap.
var gaps = jsonv2.JoinMarshalers(jsonv2.MarshalToFunc(gap[float64]), jsonv2.MarshalToFunc(gap[float32]))

func gap[T float32 | float64](encoder *jsontext.Encoder, value T) error {
	if runview.Finite(float64(value)) {
		return jsonv2.SkipFunc
	}
	return encoder.WriteToken(jsontext.Null)
}

// Pack returns drawings as gzipped JSON, which is how a file holds them. They repeat much.
func Pack[T Curves | []Scored](drawings T) ([]byte, error) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if err := json.NewEncoder(writer).Encode(drawings); err != nil {
		return nil, err
	}
	err := writer.Close()
	return packed.Bytes(), err
}

// grid leaves so many pixels about the plot, beyond what its labels need.
func grid(top, right, bottom int) charts.GlobalOpts {
	return charts.WithGridOpts(opts.Grid{
		Left: "8", Top: strconv.Itoa(top), Right: strconv.Itoa(right), Bottom: strconv.Itoa(bottom), ContainLabel: opts.Bool(true),
	})
}

// noLegend is for charts whose view has one legend for them all.
var noLegend = charts.WithLegendOpts(opts.Legend{Show: opts.Bool(false)})

// namedAxis is a horizontal one of numbers, with its name beneath.
func namedAxis(name string) opts.XAxis {
	return opts.XAxis{Type: "value", Name: name, NameLocation: "middle", NameGap: 26}
}
