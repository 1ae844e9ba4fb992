package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/jinzhu/inflection"
)

// describe writes captions from objects: for every image if a style was asked
// for, and otherwise only if the data has no captions at all.
func (d *Dataset) describe(style string) error {
	if style == "" && slices.ContainsFunc(d.Images, func(image Image) bool { return len(image.Captions) > 0 }) {
		return nil
	}
	if style != "" && len(d.Images) > 0 && len(d.Classes()) == 0 {
		return errors.New(`data.style makes captions from objects, and this data has none; set data.style to ""`)
	}
	d.described = true
	for i, image := range d.Images {
		switch groups := groupByClass(image.Objects); {
		case d.origins[image.ID].reviewed:
		case len(groups) == 0:
			d.Images[i].Captions = nil
		case style == "baseline":
			d.Images[i].Captions = []string{baselineCaption(stem(image.ID), groups)}
		default:
			d.Images[i].Captions = fluentCaptions(groups, style == "spatial")
		}
	}
	return nil
}

// A group is an image's objects of one class.
type group struct {
	class string
	count int
	crowd bool
	area  float64    // of their boxes, summed
	box   [4]float64 // around them all
}

func (g group) plural() bool { return g.count > 1 || g.crowd }

// groupByClass keeps the classes in the order of their first appearance.
func groupByClass(objects []Object) (groups []group) {
	for _, object := range objects {
		i := slices.IndexFunc(groups, func(g group) bool { return g.class == object.Class })
		if i < 0 {
			i, groups = len(groups), append(groups, group{class: object.Class, box: object.Box})
		}
		g := &groups[i]
		g.count, g.crowd = g.count+1, g.crowd || object.Crowd
		g.area, g.box = g.area+area(object.Box), union(g.box, object.Box)
	}
	return groups
}

var numbers = strings.Fields("zero one two three four five six seven eight nine ten eleven twelve")

// templates words a list of things in each of the four ways.
func templates(things []string, verb string) []string {
	list := strings.Join(things, " and ")
	if last := len(things) - 1; last > 1 {
		list = strings.Join(things[:last], ", ") + ", and " + things[last]
	}
	return []string{list + " in the scene", list + " in the image", "the image contains " + list, list + " " + verb + " present in the scene"}
}

// baselineCaption keeps the quirks of the published VOC captions: raw class
// names, digits from four on, "sheeps", "one dog are present", and a single
// template drawn for each image.
func baselineCaption(id string, groups []group) string {
	var things []string
	for _, g := range groups {
		count, noun := strconv.Itoa(g.count), g.class
		switch {
		case g.crowd:
			count = "many"
		case g.count <= 3:
			count = numbers[g.count]
		}
		if g.plural() && noun == "person" {
			noun = "people"
		} else if g.plural() {
			noun += "s"
		}
		things = append(things, count+" "+noun)
	}
	all := templates(things, "are")
	return all[crc32.ChecksumIEEE([]byte("42 "+id))%uint32(len(all))]
}

// fluentCaptions names the largest things first, an order that can be seen in
// the image, and returns every template so that none is marked wrong.
func fluentCaptions(groups []group, spatial bool) []string {
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(b.area, a.area) })
	var things []string
	for _, g := range groups {
		things = append(things, g.amount()+" "+g.noun())
	}
	verb := "is"
	if len(groups) > 1 || groups[0].plural() {
		verb = "are"
	}
	captions := templates(things, verb)
	if spatial && len(groups) > 1 {
		subject, relation, object := relate(groups[0], groups[1])
		for i := range captions {
			captions[i] += fmt.Sprintf(", with the %s %s the %s", subject.noun(), relation, object.noun())
		}
	}
	return captions
}

// readable spells out the class names that VOC runs together.
var readable = strings.NewReplacer("diningtable", "dining table", "pottedplant", "potted plant", "tvmonitor", "tv monitor", "_", " ")

// pairs are the classes whose names are plural even for one thing.
var pairs = []string{"skis", "scissors", "glasses", "sunglasses", "jeans", "trousers"}

// plurals are those that the inflection package gets wrong for things in photos.
var plurals = map[string]string{"broccoli": "pieces of broccoli", "human": "humans", "deer": "deer", "goose": "geese", "leaf": "leaves"}

func (g group) noun() string {
	noun := readable.Replace(strings.ToLower(g.class))
	switch {
	case slices.Contains(pairs, noun) && g.plural():
		return "pairs of " + noun
	case slices.Contains(pairs, noun):
		return "pair of " + noun
	case g.plural():
		return cmp.Or(plurals[noun], inflection.Plural(noun))
	}
	return noun
}

func (g group) amount() string {
	switch {
	case g.crowd || g.count >= len(numbers):
		return "many"
	case g.count > 1:
		return numbers[g.count]
	case strings.IndexAny(g.noun(), "aeiou") == 0 && !strings.HasPrefix(g.noun(), "uni"):
		return "an"
	}
	return "a"
}
