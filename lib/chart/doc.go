// Package chart draws tracked runs with ECharts. It works on any runs of
// package track, whatever made them.
//
// [Report] writes one HTML file that needs no network: a table of the runs, and
// a chart of each metric with the runs overlaid.
package chart
