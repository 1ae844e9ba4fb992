package echart

import (
	"errors"
	"fmt"
	"path"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-echarts/go-echarts/v2/opts"
)

// Own returns a user's own chart.
func Own(b Builder) (c Chart, err error) {
	value := reflect.Indirect(reflect.ValueOf(b))
	if !value.IsValid() {
		return c, errors.New("the chart to show is nil")
	}
	for _, script := range b.GetAssets().JSAssets.Values {
		if name := path.Base(script); !strings.Contains(script, "themes/") && name != opts.EchartsJS && name != opts.CompatibleEchartsJS {
			return c, fmt.Errorf("this chart needs the script %s, and a view has only ECharts itself; write it to a page with its own Render", name)
		}
	}
	c.Height = 500
	// No method gives the height that was set.
	if value.Kind() == reflect.Struct && value.FieldByName("Initialization").IsValid() {
		start, _ := reflect.TypeAssert[opts.Initialization](value.FieldByName("Initialization"))
		if pixels, err := strconv.Atoi(strings.TrimSuffix(start.Height, "px")); err == nil && pixels > 0 {
			c.Height = pixels
		}
	}
	if c.Option, err = optionOf(b); err != nil {
		return c, fmt.Errorf("cannot draw the chart: %w", err)
	}
	return c, nil
}
