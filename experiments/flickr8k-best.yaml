# Two seeds of flickr8k, each trained on to raise its own CIDEr, as an ensemble.
# Test CIDEr 0.96, in 57 minutes of two cores once the images are encoded (docs/results.md).
#
#   caplab train flickr8k-best
extends: flickr8k
ensemble: 2
self_critical:
  epochs: 3
  learning_rate: 1e-4
  temperature: 0.6 # at 1, a model trained with label smoothing draws noise, and gains nothing
