package imagename

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func parseAll(names ...string) (all []Name) {
	for _, name := range names {
		all = append(all, Parse(name))
	}
	return all
}

func TestANameIsFoundUnlessSomethingContradictsIt(t *testing.T) {
	index := NewIndex(parseAll("cats/1.png", "dogs/2.png", "a/x/3.png", "b/x/4.png", "train/img/5.png", "birds/6.png", "cafe\u0301 7.JPG", "cats/2.png"))
	for name, want := range map[string][]int{
		"1": {0}, `C:\me\cats\1.PNG`: {0}, "2.png": {1, 7}, "dogs/2": {1}, "x/3.png": {2}, "training/5.jpg": {4}, "uploads/6.png": {5},
		"http://host.invalid/dogs/caf%C3%A9%207.jpg?w=2": {6},
		"dogs/1.png": nil, "b/x/3.png": nil, "val/5.png": nil, "cows/1.png": nil,
	} {
		require.Equal(t, want, index.Find(Parse(name), Folders{"cats": true}), name)
	}
}

func TestNamesThatDifferCannotAllMeanOneImage(t *testing.T) {
	image := Parse("data/cats/1.png")
	require.Equal(t, []bool{false, false, false}, Rivals(parseAll("1", "old/1.jpg", "my/old/1.jpg"), image))
	require.Equal(t, []bool{false, true, true}, Rivals(parseAll("cats/1.png", "dogs/1.png", "1.jpg"), image))
	require.Equal(t, []bool{true, true}, Rivals(parseAll("http://a.invalid/1.png?id=1", "http://a.invalid/1.png?id=2"), image))
}
