. .gpu/setup.sh
(cd $R; OUT=/tmp/k/check BUDGET=290 scripts/gpu-check.sh $c /tmp/k/f8k /tmp/k/flickr8k-siglip.npy 2>&1 | tail -n 45) > check.txt &
t() { n=$1; shift; a=(); for s in "$@"; do a+=(--set $s); done
 timeout $((285-SECONDS>1?285-SECONDS:1)) $c --runs r-$n train flickr8k --data f8k --set data.features=flickr8k-siglip.npy --set score.splits=val --set score.metrics=quick "${a[@]}" > x-$n.log 2>&1; echo "$n rc $? at $SECONDS" >> x-$n.log; }
sc="self_critical.temperature=0.6"
t sc1 $sc self_critical.epochs=3 self_critical.learning_rate=1e-4 &
t sc3 $sc self_critical.epochs=3 self_critical.learning_rate=3e-4 &
t sc8 $sc self_critical.epochs=8 self_critical.learning_rate=1e-4 &
t sc8h $sc self_critical.epochs=8 self_critical.learning_rate=2e-4 self_critical.temperature=0.8 &
(t e20 train.epochs=20; t e20d train.epochs=20 decoder.dropout=0.25 ) &
(t wd train.epochs=16 train.word_dropout=0.1; t wd2 train.epochs=16 train.word_dropout=0.1 train.weight_decay=0.3 ) &
(t lr2 train.learning_rate=2e-3; t lr2w train.learning_rate=2e-3 train.weight_decay=0.2; t s2 seed=2) &
(t l3 decoder.layers=3; t w384 decoder.width=384) &
wait
cat check.txt; echo at $SECONDS
for f in x-*.log; do echo $f; grep -v % $f | tail -n 4 | cut -c1-130; done
rm -rf check/runs.*/*/; tar czf $OUT/logs.tgz *.log check
