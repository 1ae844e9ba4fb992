package imagename

import (
	"slices"
	"strings"
)

// TrainVal is VOC's union of train and val.
const TrainVal = "trainval"

var splits = map[string]string{
	"train": "train", "training": "train", "restval": "train", TrainVal: TrainVal,
	"val": "val", "valid": "val", "validation": "val", "validate": "val", "dev": "val",
	"test": "test", "testing": "test",
}

// Split returns the split that a label such as "val2017" means: train, val,
// test, [TrainVal] or "".
func Split(label string) string {
	return splits[strings.TrimRight(strings.ToLower(label), "0123456789_-")]
}

// Splits returns the splits that the name's folders mean, from the outermost.
func (n Name) Splits() (found []string) {
	for _, folder := range n.Folders {
		if split := Split(folder); split != "" {
			found = append(found, split)
		}
	}
	return found
}

// splitsDiffer reports whether each name is in a split, and not in the other's.
func splitsDiffer(a, b Name) bool {
	ours, theirs := a.Splits(), b.Splits()
	return len(ours) > 0 && len(theirs) > 0 && !slices.ContainsFunc(ours, func(our string) bool {
		return slices.ContainsFunc(theirs, func(their string) bool {
			return our == their || our == TrainVal && their != "test" || their == TrainVal && our != "test"
		})
	})
}
