package tokenizer

// A Tokenizer takes a model's captions to token ids, and back.
type Tokenizer interface {
	// Encode returns a caption's tokens, with no start or end token.
	Encode(caption string) []int32
	// Decode returns the caption that tokens spell.
	Decode(tokens []int32) string
	// Words returns a number above zero for each word that tokens spell, the same
	// wherever the word occurs. Rewards and consensus count n-grams of these.
	Words(tokens []int32) []int32
	// Trim returns what to keep of a caption that was cut at a limit.
	Trim(tokens []int32) []int32
	// Len counts the ids, the special ones included.
	Len() int
	Special() Special
}

// Special has the ids that stand for no text.
type Special struct {
	// Start is read before a caption's first token, and End is written after its last.
	Start, End int32
	// Unknown stands for a word that the tokenizer lacks, and is what word dropout reads.
	Unknown int32
	// Reserved are the ids that no caption may hold.
	Reserved []int32
}
