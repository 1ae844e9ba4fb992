package house

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBrokenRulesAreNamed(t *testing.T) {
	rules := New(" A  photo", []string{"image", "Close-up", "there is"}, 1, 60)
	for caption, want := range map[string][]string{
		"A photo of Dr. Lee by a 3.5 m U.S. flag.": nil,
		"A photo, with imagery.":                   nil,
		"A photograph of a dog":                    {`it does not start with "A photo"`},
		"A photo: the IMAGE's close up":            {`it has "image", which is banned`, `it has "Close-up", which is banned`},
		"A photo where there  is an image-like":    {`it has "image", which is banned`, `it has "there is", which is banned`},
		"A photo from 1990. it is old! Yes":        {"it has 3 sentences, and the most is 1"},
		"A photo 一只狗。一只猫。":                         {"it has 2 sentences, and the most is 1"},
		"A photo " + strings.Repeat("é", 53):       {"it has 61 characters, and the most is 60"},
	} {
		require.Equal(t, want, rules.Broken(caption), caption)
	}
}

func TestRulesThatNothingKeepsAreRefused(t *testing.T) {
	require.ErrorContains(t, New("An image", []string{"image"}, 0, 0).Check(), "search.prefix itself")
	require.ErrorContains(t, New("A long one", nil, 0, 5).Check(), "10 characters")
	require.ErrorContains(t, New("", []string{"!"}, 0, 0).Check(), "no word")
}

func TestALimitEndsACaptionAtAWholeWordOrClause(t *testing.T) {
	for _, c := range []struct {
		limit         int
		caption, want string
	}{
		{40, "A dog runs on the wet grass. It is brown and white.", "A dog runs on the wet grass."},
		{40, "A dog runs on the wet grass, chasing a red ball.", "A dog runs on the wet grass"},
		{40, "Here, a brown dog runs across the big field of grass.", "Here, a brown dog runs across the big"},
		{25, "A brown dog sits on the sofa", "A brown dog sits"},
		{10, "A big bird flies", "A big bird"},
		{10, "A big bird.", "A big bird"},
		{4, "一只狗在草地上跑", "一只狗在"},
	} {
		require.Equal(t, c.want, New("", nil, 0, c.limit).Fit(c.caption))
	}
	require.Equal(t, "Item, by", New("Item, by", nil, 0, 12).Fit("Item, by somebody else"))
}

func FuzzFit(f *testing.F) {
	f.Add("A dog runs, and a cat sits. Both are wet.", uint8(20))
	f.Fuzz(func(t *testing.T, caption string, limit uint8) {
		caption = strings.Join(strings.Fields(strings.ToValidUTF8(caption, "")), " ")
		rules := New("", nil, 0, int(limit))
		kept := rules.Fit(caption)
		require.False(t, rules.TooLong(kept))
		require.True(t, strings.HasPrefix(caption, kept))
	})
}
