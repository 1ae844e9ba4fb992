package score_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/caplab/caplab/lib/score"
)

func withIDs(ids ...string) []score.Item {
	items := make([]score.Item, len(ids))
	for i, id := range ids {
		items[i] = item(id, "caption of "+id, "reference of "+id)
	}
	return items
}

func TestMatchFindsEachSpelling(t *testing.T) {
	references := withIDs("a.jpg", "a.png", "b", "train/c", "val/c", "val/d", "000000000042.jpg", "COCO_val2014_000000000139.jpg",
		"7", "007", "v1.2", "v1.3", "狗 1.JPG", "0.jpg")
	for id, want := range map[string]string{
		"a.png": "a.png", "b.JPEG": "b", "test/b.jpg": "b", "val/c.jpg": "val/c", `voc\val\img\c.jpg`: "val/c", "d": "val/d",
		"Images/d.jpg": "val/d", "42": "000000000042.jpg", "139": "COCO_val2014_000000000139.jpg", "007.jpg": "007",
		"COCO_train2014_000000000042.jpg": "000000000042.jpg", "v1.3": "v1.3", "狗 1": "狗 1.JPG", "000": "0.jpg",
	} {
		items, _, err := score.Match(withIDs(id), references)
		if err != nil || !reflect.DeepEqual(items, []score.Item{item(want, "caption of "+id, "reference of "+want)}) {
			t.Errorf("%q gives %v, %v; want %q", id, items, err, want)
		}
	}
	for id, want := range map[string]string{"a": "fit several", "c": "fit several", "07": "fit several", "train/d": "look like", "v1": "look like"} {
		_, _, err := score.Match(withIDs(id), references)
		wantError(t, err, want, id)
	}
}

func TestMatchReportsWhatItCannotPair(t *testing.T) {
	items, got, err := score.Match(withIDs("b", "x", "b.jpg", "c", "a"), withIDs("a.jpg", "b.jpg", "train/c", "val/c", "d", "e"))
	if err != nil {
		t.Fatal(err)
	}
	if len(items) != 2 || items[0].Caption != "caption of b" || items[1].ID != "a.jpg" {
		t.Errorf("items: %v", items)
	}
	want := score.Unmatched{Missing: []string{"train/c", "val/c", "d", "e"}, Extra: []string{"x"}, Duplicate: []string{"b.jpg"}, Ambiguous: []string{"c"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if warnings := got.Warnings(); len(warnings) != 4 || !strings.HasSuffix(warnings[0], "4 (train/c, val/c, d, …)") {
		t.Errorf("warnings: %q", warnings)
	}
	_, _, err = score.Match(nil, items)
	wantError(t, err, "at least one")
}

func TestMatchGoesByTheIDsThatAnnotationsDefine(t *testing.T) {
	references := withIDs("1.jpg", "2.jpg", "3.jpg", "9.jpg")
	for i, id := range []string{"2", "3", "1", "4"} {
		references[i].AnnotationID = id
	}
	aliases := []score.Alias{{"1.jpg", "10"}, {"2.jpg", "11"}, {"3.jpg", "12"}, {"9.jpg", "13"}}
	for ids, want := range map[string]string{"1 2 9": "3.jpg 1.jpg", "1.jpg 2.jpg": "1.jpg 2.jpg", "13 10": "9.jpg 1.jpg"} {
		items, _, err := score.Match(withIDs(strings.Fields(ids)...), references, aliases...)
		var got []string
		for _, item := range items {
			got = append(got, item.ID)
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s gives %v, %v; want %s", ids, got, err, want)
		}
	}
}

func TestMatchCrossesNoFolderOrURL(t *testing.T) {
	aliases := []score.Alias{{Path: "cats/1.png"}, {Path: "dogs/2.png"}, {Path: "http://a.invalid/3.png"}, {Path: "photo.png"}}
	predictions := withIDs("dogs/1.png", "/data/dogs/2.png", "http://b.invalid/3.png", "x/photo.png", "y/photo.png")
	items, got, err := score.Match(predictions, withIDs("1.png", "2.png", "http://a.invalid/3.png", "photo.png"), aliases...)
	if err != nil || len(items) != 1 || items[0].ID != "2.png" {
		t.Fatal(items, err)
	}
	if !reflect.DeepEqual(got.Extra, []string{"dogs/1.png", "http://b.invalid/3.png"}) || !reflect.DeepEqual(got.Ambiguous, []string{"x/photo.png", "y/photo.png"}) {
		t.Errorf("got %+v", got)
	}
}
