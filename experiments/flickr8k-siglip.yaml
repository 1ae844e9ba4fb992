# The published Flickr8k baseline, with SigLIP's pooled vector in place of CLIP's.
#
#   caplab train flickr8k-siglip
extends: flickr8k-clip
encoder:
  name: google/siglip-base-patch16-224
