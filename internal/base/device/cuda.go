package device

import "github.com/caplab/caplab/internal/base/fetch"

// cudaPlugin is JAX's plugin and the CUDA 13.0 libraries that it asks for. The
// wheels unpack into one folder, as pip would lay them out, because the plugin
// finds the libraries by paths relative to itself.
var cudaPlugin = plugin{
	name:    "cuda13-jax-0.11.2-cublas-13.2",
	library: "jax_plugins/xla_cuda13/xla_cuda_plugin.so",
	unpack: wheels(
		fetch.WheelSpec{
			Package: "jax-cuda13-pjrt", Version: "0.11.2",
			Filename: "jax_cuda13_pjrt-0.11.2-py3-none-manylinux_2_27_x86_64.whl",
			SHA256:   "e5ff589d43064913bb74027682d89639c7ea48f9f81c2bae6fc75117e913f93e",
		},
		fetch.WheelSpec{ // before 13.2 it can give corrupt results on Blackwell
			Package: "nvidia-cublas", Version: "13.2.2.2",
			Filename: "nvidia_cublas-13.2.2.2-py3-none-manylinux_2_27_x86_64.whl",
			SHA256:   "77466d8d568b1750389a0632580e256552bf8d21ae40223e871ac8fb381020c8",
		},
		fetch.WheelSpec{
			Package: "nvidia-cuda-cupti", Version: "13.0.85",
			Filename: "nvidia_cuda_cupti-13.0.85-py3-none-manylinux_2_25_x86_64.whl",
			SHA256:   "4eb01c08e859bf924d222250d2e8f8b8ff6d3db4721288cf35d14252a4d933c8",
		},
		fetch.WheelSpec{
			Package: "nvidia-cuda-nvcc", Version: "13.0.88",
			Filename: "nvidia_cuda_nvcc-13.0.88-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
			SHA256:   "56fe502eb77625a12f25172caa3cdddb4e4c8ba2c8c17dba44b164761b380f03",
		},
		fetch.WheelSpec{
			Package: "nvidia-cuda-nvrtc", Version: "13.0.88",
			Filename: "nvidia_cuda_nvrtc-13.0.88-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl",
			SHA256:   "ad9b6d2ead2435f11cbb6868809d2adeeee302e9bb94bcf0539c7a40d80e8575",
		},
		fetch.WheelSpec{
			Package: "nvidia-cuda-runtime", Version: "13.0.96",
			Filename: "nvidia_cuda_runtime-13.0.96-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
			SHA256:   "7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548",
		},
		fetch.WheelSpec{
			Package: "nvidia-cudnn-cu13", Version: "9.25.1.1",
			Filename: "nvidia_cudnn_cu13-9.25.1.1-py3-none-manylinux_2_27_x86_64.whl",
			SHA256:   "195199e8c7f8bca0c366ea675dd2441a406646cf95a98bcda66c999d57dd1f26",
		},
		fetch.WheelSpec{
			Package: "nvidia-cufft", Version: "12.0.0.61",
			Filename: "nvidia_cufft-12.0.0.61-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
			SHA256:   "6c44f692dce8fd5ffd3e3df134b6cdb9c2f72d99cf40b62c32dde45eea9ddad3",
		},
		fetch.WheelSpec{
			Package: "nvidia-cusolver", Version: "12.0.4.66",
			Filename: "nvidia_cusolver-12.0.4.66-py3-none-manylinux_2_27_x86_64.whl",
			SHA256:   "0a759da5dea5c0ea10fd307de75cdeb59e7ea4fcb8add0924859b944babf1112",
		},
		fetch.WheelSpec{
			Package: "nvidia-cusparse", Version: "12.6.3.3",
			Filename: "nvidia_cusparse-12.6.3.3-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
			SHA256:   "2b3c89c88d01ee0e477cb7f82ef60a11a4bcd57b6b87c33f789350b59759360b",
		},
		fetch.WheelSpec{
			Package: "nvidia-nccl-cu13", Version: "2.28.9",
			Filename: "nvidia_nccl_cu13-2.28.9-py3-none-manylinux_2_18_x86_64.whl",
			SHA256:   "e4553a30f34195f3fa1da02a6da3d6337d28f2003943aa0a3d247bbc25fefc42",
		},
		fetch.WheelSpec{
			Package: "nvidia-nvjitlink", Version: "13.0.88",
			Filename: "nvidia_nvjitlink-13.0.88-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl",
			SHA256:   "13a74f429e23b921c1109976abefacc69835f2f433ebd323d3946e11d804e47b",
		},
		fetch.WheelSpec{
			Package: "nvidia-nvshmem-cu13", Version: "3.4.5",
			Filename: "nvidia_nvshmem_cu13-3.4.5-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
			SHA256:   "290f0a2ee94c9f3687a02502f3b9299a9f9fe826e6d0287ee18482e78d495b80",
		},
		fetch.WheelSpec{
			Package: "nvidia-nvvm", Version: "13.0.88",
			Filename: "nvidia_nvvm-13.0.88-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl",
			SHA256:   "c5f41ffeb6466944a026dfa5317d7d85355c119bbec279205d22f1869d1054e0",
		},
	),
}
