# Frozen SigLIP features, pooled and on a 4×4 grid, and a two-layer Transformer.
# Test CIDEr 0.78, in 25 minutes of two cores once the images are encoded (docs/results.md).
#
#   caplab train flickr8k
data:
  dir: data/flickr8k
  source: Flickr8k from Kaggle (adityajn105/flickr8k), a folder with Images/ and captions.txt
  min_count: 3
encoder:
  name: google/siglip-base-patch16-224
  grid: 4
decoder:
  name: transformer
  layers: 2
  width: 256
  dropout: 0.15
train:
  epochs: 8
