# The published Flickr8k baseline, with SigLIP's pooled vector in place of CLIP's.
# It is the decoder that docs/performance.md times.
#
#   caplab train flickr8k-siglip
extends: flickr8k-clip
encoder:
  name: google/siglip-base-patch16-224
