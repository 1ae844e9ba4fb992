package chart

import (
	"github.com/go-echarts/go-echarts/v2/opts"

	"github.com/caplab/caplab/internal/view/echart"
	"github.com/caplab/caplab/internal/view/web"
)

// An EChart is any chart of go-echarts, such as the result of charts.NewLine.
type EChart interface {
	Validate()
	JSON() map[string]any
	GetAssets() opts.Assets
}

// ECharts makes a view of a go-echarts chart, which draws offline and in the
// page's theme. A value that is not finite is a gap, and names and labels are
// only ever text. A function made with opts.FuncOpts runs where it is a formatter,
// a position or a renderItem. Scripts and listeners that were added do not run.
//
// Maps, word clouds, liquid gauges and 3D charts need scripts beyond ECharts, and are refused.
func ECharts(c EChart) View { return ownChart{c} }

type ownChart struct{ EChart }

func (o ownChart) HTML() (string, error) {
	drawn, err := echart.Own(o.EChart)
	if err != nil {
		return "", err
	}
	return web.Widget[echart.Chart]{Kind: web.Chart, Data: drawn}.HTML()
}
