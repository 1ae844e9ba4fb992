// Package score judges image captions against references. It knows nothing of
// models, and needs neither Java nor Python.
//
// [Score] takes one [Item] an image and returns a [Result]: corpus scores,
// scores for each image, the captions' [Health] and a signature.
//
// # Protocols
//
// The same metric names cover two conventions. [COCO] is what papers report:
// Penn Treebank tokens, corpus BLEU, METEOR 1.5, ROUGE-L and CIDEr-D. [NLTK] is
// what many tutorials report: smoothed sentence BLEU, NLTK's METEOR and ROUGE-L
// as an F1, each averaged over images. The two METEORs are different metrics,
// and NLTK's is about twice as high on the same captions. A result's signature
// records which was used, and [CheckComparable] tells whether two may be compared.
//
// # Captions from elsewhere
//
// [ReadPredictions] reads the usual files, and [Match] pairs their ids with the
// references', reporting every id that it could not pair.
//
// # Uncertainty
//
// Every corpus score is a function of sums of per-image [Statistic] values. So
// [Result.Intervals] and [Paired] resample images without reading a caption
// again, and work on a Result rebuilt from storage. [Human] scores the
// references against each other, which shows what a score is worth.
//
// # Downloads
//
// METEOR needs English word lists and paraphrases. They are fetched and indexed
// in the user's cache on first use. If that fails METEOR is listed in
// [Result.Absent] with the reason, and the other scores are returned. BERTScore
// needs a network, which the caller supplies as a [Semantic].
package score
