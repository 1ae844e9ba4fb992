package imagefile

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"regexp"
	"slices"
	"strings"

	"github.com/bep/imagemeta"
	"github.com/kovidgoyal/imaging"
	"github.com/kovidgoyal/imaging/prism/meta"

	"github.com/caplab/caplab/internal/base/cache"
)

// formatOf returns the format that a file's first bytes show, or the zero one if it can have no metadata.
func formatOf(start []byte) imagemeta.ImageFormat {
	switch text := string(start) + strings.Repeat("\x00", 12); {
	case text[:3] == "\xff\xd8\xff":
		return imagemeta.JPEG
	case text[:4] == "\x89PNG":
		return imagemeta.PNG
	case text[8:12] == "WEBP":
		return imagemeta.WebP
	case slices.Contains([]string{"II*\x00", "MM\x00*", "II+\x00", "MM\x00+"}, text[:4]):
		return imagemeta.TIFF
	case text[4:8] == "ftyp" && strings.Contains(text, "avif") || strings.HasPrefix(text[4:], "ftypavis"):
		return imagemeta.AVIF
	case text[4:8] == "ftyp":
		return imagemeta.HEIF
	}
	return 0
}

// tags returns the first value of each named tag that the file has, as text. Editors often leave
// broken metadata in sound photos, so what cannot be read counts as absent.
func (s *source) tags(format imagemeta.ImageFormat, sources imagemeta.Source, names ...string) map[string]string {
	found := map[string]string{}
	if format == 0 {
		return found
	}
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: s.fromStart(), ImageFormat: format, Sources: sources,
		ShouldHandleTag: func(tag imagemeta.TagInfo) bool { // IFD1 is the thumbnail's
			return slices.Contains(names, tag.Tag) && (tag.Source != imagemeta.EXIF || strings.HasPrefix(tag.Namespace, "IFD0"))
		},
		HandleTag: func(tag imagemeta.TagInfo) error {
			text := fmt.Sprint(tag.Value)
			if languages, isList := tag.Value.([]string); isList && len(languages) > 0 {
				text = languages[0]
			}
			found[tag.Tag] = cmp.Or(found[tag.Tag], strings.TrimSpace(strings.Trim(text, "\x00")))
			return nil
		},
	})
	return found
}

// turns are by EXIF orientation.
var turns = map[string]func(*imaging.Image){
	"2": (*imaging.Image).FlipH, "3": (*imaging.Image).Rotate180, "4": (*imaging.Image).FlipV, "5": (*imaging.Image).Transpose,
	"6": (*imaging.Image).Rotate270, "7": (*imaging.Image).Transverse, "8": (*imaging.Image).Rotate90,
}

func turn(img image.Image, orientation string) image.Image {
	if turns[orientation] == nil {
		return img
	}
	turned := &imaging.Image{Metadata: &meta.Data{}, Frames: []*imaging.Frame{{Image: img}}}
	turns[orientation](turned)
	return turned.SingleFrame()
}

// captionTags are where XMP, IPTC and EXIF keep a caption, the likeliest first.
var captionTags = []string{"Description", "Caption-Abstract", "AltTextAccessibility", "ImageDescription"}

// byCamera matches what cameras and programs write in place of a caption.
var byCamera = regexp.MustCompile(`^([A-Z ]*(DIGITAL (STILL )?CAMERA|DSC|SAMSUNG)[A-Z0-9 ]*|<.*>|DCIM[\\/].*|[A-Za-z]*[_-]?\d{4,}\S*|(?i:default|exif_jpeg\S*|created with gimp|screenshot)|dav|sdr|cof|mde|oznor)$`)

// Captions returns the one that each file has in its own metadata, or "". They are remembered until a file changes.
func Captions(ctx context.Context, paths []string) ([]string, error) {
	return cache.Remember(ctx, "embedded-captions", paths, func(path string) (string, error) {
		file, err := open(path)
		if err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
		defer file.Close()
		s := &source{content: file}
		tags := s.tags(formatOf(s.start()), imagemeta.EXIF|imagemeta.IPTC|imagemeta.XMP, captionTags...)
		for _, name := range captionTags {
			if caption := tags[name]; caption != "" && !byCamera.MatchString(caption) {
				return caption, nil
			}
		}
		return "", s.failure
	})
}
