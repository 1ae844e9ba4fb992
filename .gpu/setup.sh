R=$PWD; mkdir -p /tmp/k ~/.cache/caplab; cd /tmp/k
P=~/.cache/caplab/plugins/cpu-0.0.1-x86_64/xla_plugins/xla_cpu_pjrt; mkdir -p $P
[ -f $R/.gpu/cpu.so.xz ] && xz -dc $R/.gpu/cpu.so.xz > $P/xla_cpu_pjrt.so &
xz -dc $R/.gpu/caplab.xz > caplab & 
tar xf $R/.gpu/kit.txz; wait; chmod +x caplab; cp -r models ~/.cache/caplab/
export CAPLAB_DEVICE=$(ls /opt/torch/.venv/lib/python3*/site-packages/jax_plugins/xla_cuda13/xla_cuda_plugin.so) HF_HUB_OFFLINE=1 PYTHONUNBUFFERED=1
c=/tmp/k/caplab
