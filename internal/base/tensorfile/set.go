package tensorfile

import (
	"fmt"
	"slices"
	"strings"
)

// A Set is a model's weights, in one file or in shards. It is safe for concurrent use.
type Set []*File

// OpenSet opens them all.
func OpenSet(paths ...string) (s Set, err error) {
	for _, path := range paths {
		file, err := Open(path)
		if err != nil {
			s.Close()
			return nil, err
		}
		s = append(s, file)
	}
	return s, nil
}

// Close releases the files.
func (s Set) Close() {
	for _, file := range s {
		file.Close()
	}
}

// Find returns the tensor of that name, which must have those dimensions.
func (s Set) Find(name string, dims ...int) (Tensor, error) {
	var searched []string
	for _, file := range s {
		tensor, ok := file.Tensor(name)
		if ok && !slices.EqualFunc(tensor.Shape(), dims, func(stored uint64, dim int) bool { return stored == uint64(dim) }) {
			return tensor, fmt.Errorf("%s: tensor %s is %v, and the model needs %v", file.Path, name, tensor.Shape(), dims)
		} else if ok {
			return tensor, nil
		}
		searched = append(searched, file.Path)
	}
	return Tensor{}, fmt.Errorf("%s has no tensor %s", strings.Join(searched, " with "), name)
}
