. .gpu/setup.sh
(cd $R; OUT=/tmp/k/check BUDGET=260 scripts/gpu-check.sh $c /tmp/k/f8k /tmp/k/flickr8k-siglip.npy 2>&1 | tail -n 45) > check.txt &
(python rand.py & python $R/.gpu/many.py; wait; . $R/.gpu/vp.sh
timeout 150 $c bench vlm-encode vlm-epoch vlm-caption siglip resnet --images 200 --repeats 1 --data many > warm.log 2>&1 &
mkdir rv; cp $(ls few/Images/* | head -24) rv/
python - <<'P'
import glob,hashlib,json,os
with open('rv/reviews.jsonl','w') as f:
  for i,p in enumerate(sorted(glob.glob('rv/*.jpg'))[:16]): f.write(json.dumps(dict(sha256=hashlib.sha256(open(p,'rb').read()).hexdigest(),image=os.path.basename(p),caption=f'Photo: a thing number {i}.',status='approved'))+'\n')
P
timeout 200 $c --runs r-rv review rv --train --all --out rv.csv --set search.prefix=Photo: --set search.max_chars=40 --set search.ban_words=dog > review.log 2>&1; echo review rc $? at $SECONDS; grep -v % review.log | tail -12 | cut -c1-200; sed -n '2p;$p' rv.csv;  grep -h -o '"from": "[a-z]*"\|"detail": "[a-z]*"\|"device": "[a-z]*"' r-rv/*/run.json | xargs; wait) &
wait; cat check.txt; echo at $SECONDS
b() { timeout 100 $c bench "$@" 2>>bench.log | tail -n +2; }
p() { timeout 130 python peer.py --bf16 "$@" 2>>peer.log; }
b transformer small lstm siglip resnet --repeats 20; p transformer small lstm siglip resnet --repeats 20
b epoch beam files --data many --captions 6400 --images 1000 --repeats 2; p epoch beam files --data many --captions 6400 --images 1000 --repeats 2
echo at $SECONDS
b vlm-encode vlm-epoch vlm-caption --images 200 --repeats 1 --data many
timeout 80 python vp.py --model ~/.cache/caplab/models/Hug*/*/d0*/ --data many --out vo --train 200 --val 200 --beam 1 2>>peer.log
echo at $SECONDS; echo compiled; p transformer small --compile --repeats 20; tail -3 peer.log
rm -rf check/runs.*/*/; tar czf $OUT/logs.tgz *.log check
