// Package twins finds pictures that are all but the same: resized or recompressed
// copies, and the frames of a burst.
//
// A perceptual hash finds the candidates. Alone it would join distinct photos, since it
// ignores colour and has only 64 bits, so a sketch of 8×8 colours then confirms each pair.
package twins

import (
	"encoding/base64"
	"encoding/binary"
	"image"
	"math"
	"math/bits"

	"github.com/corona10/goimagehash"
	"github.com/kovidgoyal/imaging"
)

// Side is that of the square to which a picture is squashed for [LookOf].
const Side = 64

const (
	cells     = 8 // on a side of the sketch
	sketchLen = cells * cells * 3
)

// A look is what is kept of a picture.
type look struct {
	hash   uint64
	sketch [sketchLen]uint8
}

// LookOf returns, as text, what is needed to find the twins of an opaque square of [Side] pixels.
func LookOf(square image.Image) (string, error) {
	hash, err := goimagehash.PerceptionHash(square)
	if err != nil {
		return "", err
	}
	packed, sketch := binary.BigEndian.AppendUint64(nil, hash.GetHash()), imaging.Resize(square, cells, cells, imaging.Box)
	for i := range cells * cells {
		r, g, b, _ := sketch.At(i%cells, i/cells).RGBA()
		packed = append(packed, uint8(r>>8), uint8(g>>8), uint8(b>>8))
	}
	return base64.RawStdEncoding.EncodeToString(packed), nil
}

// parse fails for text that is no look, and for a picture so blank that it looks like any other.
func parse(text string) (l look, ok bool) {
	packed, err := base64.RawStdEncoding.DecodeString(text)
	if err != nil || len(packed) != 8+sketchLen {
		return l, false
	}
	l = look{hash: binary.BigEndian.Uint64(packed), sketch: [sketchLen]uint8(packed[8:])}
	for _, edge := range edges {
		if abs(l.step(edge)) > copyNoise {
			return l, true
		}
	}
	return l, false
}

// The limits were set on Flickr8k and Pascal VOC; docs/data-details.md has what they find there.
const (
	// farthest is the most bits in which the hashes of twins differ.
	farthest = 14
	// A copy's hash is within copyBits, and each of its colours within copyNoise of 255.
	copyBits, copyNoise = 6, 4
	// hueShift is the most by which a cell's colour, less its brightness, differs between twins.
	hueShift = 36
	// tolerance scales how far the edges of twins may disagree.
	tolerance = 0.85
)

func (l *look) distance(other *look) int { return bits.OnesCount64(l.hash ^ other.hash) }

// Alike reports whether two looks are the same, or those of twins.
func Alike(a, b string) bool {
	first, firstOK := parse(a)
	second, secondOK := parse(b)
	return a == b || firstOK && secondOK && first.distance(&second) <= farthest && first.isTwin(&second)
}

// isTwin confirms a candidate.
func (l *look) isTwin(other *look) bool {
	noise := 0
	for i := 0; i < sketchLen; i += 3 {
		var change [3]int
		for c := range change {
			change[c] = int(l.sketch[i+c]) - int(other.sketch[i+c])
		}
		brightness := (change[0] + change[1] + change[2]) / 3
		for _, c := range change {
			if abs(c-brightness) > hueShift {
				return false
			}
			noise = max(noise, abs(c))
		}
	}
	return noise <= copyNoise && l.distance(other) <= copyBits || l.edgesAgree(other)
}

// edgesAgree correlates the steps between neighbouring cells. Each counts by its square root,
// so that one horizon cannot decide. Two things on plain backgrounds have few edges, which
// agree by chance, so the fewer a picture has, the better they must agree.
func (l *look) edgesAgree(other *look) bool {
	var product float64
	var sum, squares [2]float64
	for _, edge := range edges {
		a, b := float64(l.step(edge)), float64(other.step(edge))
		product += math.Copysign(math.Sqrt(math.Abs(a*b)), a*b)
		sum[0], squares[0] = sum[0]+math.Abs(a), squares[0]+a*a
		sum[1], squares[1] = sum[1]+math.Abs(b), squares[1]+b*b
	}
	correlation := product / math.Sqrt(sum[0]*sum[1])
	busy := min(sum[0]*sum[0]/squares[0], sum[1]*sum[1]/squares[1]) / float64(len(edges)) // the share of edges that matter
	return 1-correlation < tolerance*busy*busy
}

// edges are the pairs of a sketch's values that lie side by side, or one above the other.
var edges = func() (pairs [][2]int) {
	const row = cells * 3
	for i := range sketchLen {
		if i%row < row-3 {
			pairs = append(pairs, [2]int{i, i + 3})
		}
		if i+row < sketchLen {
			pairs = append(pairs, [2]int{i, i + row})
		}
	}
	return pairs
}()

func (l *look) step(edge [2]int) int { return int(l.sketch[edge[1]]) - int(l.sketch[edge[0]]) }

func abs(n int) int { return max(n, -n) }
