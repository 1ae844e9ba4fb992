# Two seeds of flickr8k on a longer schedule, each trained on to raise its own CIDEr, as an ensemble whose beams are reranked.
# Test CIDEr 1.03, in 46 minutes of two cores once the images are encoded (docs/results.md).
#
#   caplab train flickr8k-best
extends: flickr8k
ensemble: 2
decoder:
  dropout: 0.2
train:
  epochs: 20
  learning_rate: 1.5e-3
  weight_decay: 0.1
  word_dropout: 0.1
self_critical:
  epochs: 3
  learning_rate: 1e-4
  temperature: 0.6 # at 1, a model trained with label smoothing draws noise, and gains nothing
search:
  beam: 16
  rerank: both # fit adds the text tower of SigLIP 2
