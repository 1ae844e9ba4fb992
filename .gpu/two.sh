. .gpu/setup.sh
python rand.py & python $R/.gpu/many.py; wait; . $R/.gpu/vp.sh
t() { n=$1; shift; s=$SECONDS; timeout -s QUIT 150 $c --runs /tmp/k/r-$n "$@" > x-$n.log 2>&1; echo "== $n rc $? $((SECONDS-s)) s: $(grep -h 'val:' x-$n.log | sed 's/.*loss \([0-9.]*\).*/\1/' | xargs)"; }
q="--set train.epochs=2 --set score.metrics=bleu1"
v="--data few $q --set data.train_limit=8 --set data.val_limit=4 --set score.splits=val --precision float32"
l="train voc-lstm --data few $q --set data.style= --set data.min_count=1 --precision float32"
for d in cpu $CAPLAB_DEVICE; do n=$(basename $d .so)
  export CAPLAB_CACHE=/tmp/k/c-$n; mkdir -p $CAPLAB_CACHE; ln -s ~/.cache/caplab/{models,plugins} $CAPLAB_CACHE/
  t own-$n train your-own $v --device $d & t quick-$n train quick $v --device $d &
  (t tuned-$n $l --set encoder.tune=1 --set train.encoder_learning_rate=1e-4 --set train.average=0.99 --device $d
  t att-$n $l --set decoder.name=attention-lstm --set encoder.grid=4 --device $d ) &
done; unset CAPLAB_CACHE
F="--data f8k --set data.features=flickr8k-siglip.npy --set score.metrics=quick"
t sc train flickr8k $F --set train.epochs=2 --set self_critical.epochs=1 --set data.train_limit=2000 &
(t whole train flickr8k $F --set train.epochs=6; timeout -s INT 5 $c --runs r-cut train flickr8k $F --set train.epochs=6 2>&1 | tail -3; t cut train flickr8k $F --set train.epochs=6 ) &
timeout 100 $c bench vlm-encode vlm-epoch vlm-caption --images 40 --repeats 1 --data many > warm.log 2>&1 &
wait; echo at $SECONDS
b() { timeout 100 $c bench "$@" 2>>bench.log | tail -n +2; }
p() { timeout 120 python peer.py --bf16 "$@" 2>>peer.log; }
b transformer small lstm siglip resnet --repeats 20; p transformer small lstm siglip resnet --repeats 20
b epoch beam files --data many --captions 6400 --images 1000 --repeats 2; p epoch beam files --data many --captions 6400 --images 1000 --repeats 2
echo at $SECONDS
b vlm-encode vlm-epoch vlm-caption --images 200 --repeats 1 --data many
timeout 80 python vp.py --model ~/.cache/caplab/models/Hug*/*/d0*/ --data many --out vo --train 200 --val 200 --beam 1 2>>peer.log
echo at $SECONDS; tail -5 peer.log
tar czf $OUT/logs.tgz *.log
