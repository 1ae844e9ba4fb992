# Two seeds of flickr8k, each trained on to raise its own CIDEr, as an ensemble.
# SCORES
#
#   caplab train flickr8k-best
extends: flickr8k
ensemble: 2
self_critical:
  epochs: 3
  learning_rate: 1e-4
  temperature: 0.6 # at 1, label smoothing fills the samples with noise, and CIDEr falls
