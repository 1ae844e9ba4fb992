// Package tokenizer turns captions into words and word ids, and back.
//
// [Tokenize] is the only tokenizer that a model meets: it builds the
// [Vocabulary], encodes the training captions, and has [Join] as its inverse
// for display. Metrics tokenize by their own conventions, in package score.
package tokenizer
