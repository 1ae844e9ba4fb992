// Package decoder predicts a caption's next word from an image's features and
// the words so far.
//
// An architecture implements [Decoder] and is made known with [Register], under
// options of its own type. From then on experiments can name it, and it is
// trained, resumed and searched like a built-in one. [Check] tests that it
// keeps the interface's promises.
//
// Every tensor has the images on its first axis and, where there are words, an
// image's captions or beams on its second. The work on an image is thus done
// once for all of them.
package decoder
