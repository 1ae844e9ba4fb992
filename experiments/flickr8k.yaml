# Frozen SigLIP 2 features, pooled and on a 7×7 grid, and a two-layer Transformer.
# Test CIDEr 0.88, in 7 minutes of two cores once the images are encoded (docs/results.md).
#
#   caplab train flickr8k
data:
  dir: data/flickr8k
  source: Flickr8k from Kaggle (adityajn105/flickr8k), a folder with Images/ and captions.txt
  min_count: 3
encoder:
  name: google/siglip2-base-patch16-224
  grid: 7
decoder:
  name: transformer
  layers: 2
  width: 256
  dropout: 0.15
train:
  epochs: 10
search:
  ban_trigrams: true
