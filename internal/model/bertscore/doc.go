// Package bertscore computes BERTScore (Zhang et al., 2020) with DistilBERT.
//
// A [Scorer] is a [score.Semantic]. Its settings are those of the bert-score
// package for this model: layer 5, no IDF weights, and with several references
// the maximum of each of precision, recall and F1.
package bertscore
