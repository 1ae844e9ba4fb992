# flickr8k-best on the large SigLIP 2, for a GPU or a night. It downloads 3.5 GB.
# It has been run only on a part of the images (docs/results.md).
#
#   caplab train flickr8k-large
extends: flickr8k-best
encoder:
  name: google/siglip2-large-patch16-256
  grid: 8
search:
  fit_model: google/siglip2-large-patch16-256 # the encoder's own text tower, so the images are encoded once
