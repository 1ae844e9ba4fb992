. .gpu/setup.sh
xz -dc $R/.gpu/tok.xz > $(echo ~/.cache/caplab/models/google/siglip-base-patch16-224/7fd*)/tokenizer.json
(cd $R; sed '/^step demo/,/^fi$/d' scripts/gpu-check.sh > scripts/g.sh; OUT=/tmp/k/check BUDGET=90 bash scripts/g.sh $c 2>&1 | tail -n 14) > check.txt &
b() { timeout 50 $c bench "$@" 2>>bench.log | tail -n +2; }
p() { timeout 45 python peer.py --bf16 "$@" 2>>peer.log; }
(python rand.py & python $R/.gpu/many.py; wait
b siglip resnet files --images 1000 --repeats 1 --data many > /dev/null &
b vlm-encode --images 200 --repeats 1 --data many > /dev/null &
b beam --images 1000 --repeats 1 > /dev/null &
(timeout 60 $c --runs rr train flickr8k --data many --set encoder.name=google/siglip-base-patch16-224 --set data.min_count=1 --set train.epochs=2 --set score.splits=val --set score.metrics=quick --set search.beam=8 --set search.rerank=both --set search.fit_model=google/siglip-base-patch16-224 2>&1 | grep -v % | grep -i 'val\|err\|caplab' | head -8) &
wait) &
wait; cat check.txt; tail -n 5 check/reranked.log; echo at $SECONDS
b siglip resnet --repeats 20; b beam files --data many --images 1000 --repeats 2; b vlm-encode --images 200 --repeats 1 --data many; echo at $SECONDS
p siglip resnet --repeats 20; p beam files --data many --images 1000 --repeats 2; echo at $SECONDS; tail -n 3 peer.log bench.log
