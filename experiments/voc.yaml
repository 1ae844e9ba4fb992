# The best recipe for VOC: frozen SigLIP features and a small Transformer.
#
#   caplab train voc
data:
  dir: data/voc2012
  source: PASCAL VOC 2012, from DatasetNinja (Supervisely's layout) or as VOCdevkit/VOC2012
  style: fluent
encoder:
  name: google/siglip-base-patch16-224
  grid: 4
decoder:
  name: transformer
  layers: 2
  width: 128
  heads: 4
train:
  epochs: 20
score:
  protocol: nltk
  splits: [val]
