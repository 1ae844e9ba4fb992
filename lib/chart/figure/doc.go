// Package figure saves curves as SVG, PNG or PDF, for a paper. It needs no
// browser. It stands apart from package chart because it embeds fonts, which a
// notebook's cell would spend time in linking.
package figure
