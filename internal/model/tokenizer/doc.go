// Package tokenizer turns captions into token ids, and back.
//
// Training and search know a [Tokenizer] alone. A model that is trained from
// scratch has a [Vocabulary] of the words that [Tokenize] finds in its training
// captions, and a pretrained one has [Answers], over its own [BPE]. Metrics
// tokenize by their own conventions, in package score.
package tokenizer
