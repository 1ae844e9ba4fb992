. .gpu/setup.sh
echo $CAPLAB_DEVICE; nvidia-smi -L; lscpu | grep 'Model name'
python rand.py & rp=$!
TF_CPP_MIN_LOG_LEVEL=0 timeout -s QUIT 40 $c doctor > doctor.log 2>&1; echo doctor $? $SECONDS; tail -c 2500 doctor.log
if ! TF_CPP_MIN_LOG_LEVEL=1 timeout -s QUIT 70 $c bench small --repeats 5 > small.log 2>&1; then
  head -c 5000 small.log; cp *.log $OUT; ls $(dirname $CAPLAB_DEVICE)/../../nvidia/* ; env | grep -i -E 'cuda|LD_|PATH'
  GOPJRT_CUDA_CHECKS=no timeout -s QUIT 30 $c bench small --repeats 5 2>&1 | head -c 2000; exit
fi
cat small.log; echo at $SECONDS; wait $rp
t() { n=$1; shift; s=$SECONDS; timeout -s QUIT 250 $c --runs /tmp/k/r-$n "$@" > x-$n.log 2>&1; echo "== $n rc $? $((SECONDS-s)) s" >> extra.txt; }
t own train your-own --data few --set train.epochs=2 --set score.metrics=bleu1 &
t quick train quick --data few --set train.epochs=2 --set score.metrics=bleu1 &
(t enc bench siglip resnet --repeats 3; t tuned train voc-lstm --data few --set encoder.tune=1 --set train.encoder_learning_rate=1e-4 --set train.epochs=2 --set score.metrics=bleu1 --set data.min_count=1) &
(cd $R; OUT=/tmp/k/check BUDGET=330 scripts/gpu-check.sh $c /tmp/k/f8k /tmp/k/flickr8k-siglip.npy 2>&1 | tail -c 5000)
wait; cat extra.txt
rm -rf check/runs.*/*/; tar czf $OUT/logs.tgz *.log check
