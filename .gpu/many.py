import os,csv
from PIL import Image
os.makedirs('many/Images'); rows=list(csv.reader(open('few/captions.txt')))[1:]
out=csv.writer(open('many/captions.txt','w')); out.writerow(['image','caption']); names=[]
for n in sorted(os.listdir('few/Images')):
    im=Image.open('few/Images/'+n).convert('RGB')
    for k in range(16):
        m=f'{k}_{n}'; names.append(m); im.crop((k,k,im.width,im.height)).resize((500,375)).save('many/Images/'+m,quality=90)
        out.writerows([m,c] for i,c in rows if i==n)
for s,l in (('train',names[:800]),('dev',names[800:1000]),('test',names[1000:])): open(f'many/Flickr_8k.{s}Images.txt','w').write('\n'.join(l)+'\n')
