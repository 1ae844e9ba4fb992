# The published Flickr8k baseline, with SigLIP's pooled vector in place of CLIP's.
# Test CIDEr 0.68 after two epochs, with XNNPACK on (docs/results.md).
#
#   caplab train flickr8k-siglip
extends: flickr8k-clip
encoder:
  name: google/siglip-base-patch16-224
