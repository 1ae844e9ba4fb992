package device

import (
	"strings"

	"github.com/caplab/caplab/internal/base/fetch"
)

// cudaPlugin is JAX's plugin and the CUDA 13.0 libraries that it asks for. The
// wheels unpack into one folder, as pip would lay them out, because the plugin
// finds the libraries by paths relative to itself.
func cudaPlugin(arm bool) plugin {
	p := plugin{name: "cuda13-jax-0.11.2-cublas-13.2", library: "jax_plugins/xla_cuda13/xla_cuda_plugin.so"}
	if arm {
		p.name += "-aarch64"
	}
	var specs []fetch.WheelSpec
	for _, w := range cudaWheels {
		b := w.x86
		if arm {
			b = w.arm
		}
		filename := strings.ReplaceAll(w.name, "-", "_") + "-" + w.version + "-py3-none-" + b.platform + ".whl"
		specs = append(specs, fetch.WheelSpec{Package: w.name, Version: w.version, Filename: filename, SHA256: b.sha256})
	}
	p.unpack = wheels(specs...)
	return p
}

// A build is a wheel for one processor.
type build struct{ platform, sha256 string }

var cudaWheels = []struct {
	name, version string
	x86, arm      build
}{
	{
		"jax-cuda13-pjrt", "0.11.2",
		build{"manylinux_2_27_x86_64", "e5ff589d43064913bb74027682d89639c7ea48f9f81c2bae6fc75117e913f93e"},
		build{"manylinux_2_27_aarch64", "63b55e50e5c2583a25e196ba06b034b63d2b2d8ad4c2f17935652c8d3ad2dd2d"},
	},
	{ // before 13.2 it can give corrupt results on Blackwell
		"nvidia-cublas", "13.2.2.2",
		build{"manylinux_2_27_x86_64", "77466d8d568b1750389a0632580e256552bf8d21ae40223e871ac8fb381020c8"},
		build{"manylinux_2_27_aarch64", "178c9d61959c1184603951703c947b2007989cf7fea6b216cf1a31c104fbdeac"},
	},
	{
		"nvidia-cuda-cupti", "13.0.85",
		build{"manylinux_2_25_x86_64", "4eb01c08e859bf924d222250d2e8f8b8ff6d3db4721288cf35d14252a4d933c8"},
		build{"manylinux_2_25_aarch64", "796bd679890ee55fb14a94629b698b6db54bcfd833d391d5e94017dd9d7d3151"},
	},
	{
		"nvidia-cuda-nvcc", "13.0.88",
		build{"manylinux2014_x86_64.manylinux_2_17_x86_64", "56fe502eb77625a12f25172caa3cdddb4e4c8ba2c8c17dba44b164761b380f03"},
		build{"manylinux2014_aarch64.manylinux_2_17_aarch64", "c7ff28f86a24effdc6c034fa15230c549a273e4771b10a7fec14996f8cf3307f"},
	},
	{
		"nvidia-cuda-nvrtc", "13.0.88",
		build{"manylinux2010_x86_64.manylinux_2_12_x86_64", "ad9b6d2ead2435f11cbb6868809d2adeeee302e9bb94bcf0539c7a40d80e8575"},
		build{"manylinux2014_aarch64.manylinux_2_17_aarch64", "d27f20a0ca67a4bb34268a5e951033496c5b74870b868bacd046b1b8e0c3267b"},
	},
	{
		"nvidia-cuda-runtime", "13.0.96",
		build{"manylinux2014_x86_64.manylinux_2_17_x86_64", "7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548"},
		build{"manylinux2014_aarch64.manylinux_2_17_aarch64", "ef9bcbe90493a2b9d810e43d249adb3d02e98dd30200d86607d8d02687c43f55"},
	},
	{
		"nvidia-cudnn-cu13", "9.25.1.1",
		build{"manylinux_2_27_x86_64", "195199e8c7f8bca0c366ea675dd2441a406646cf95a98bcda66c999d57dd1f26"},
		build{"manylinux_2_27_aarch64", "6ed974d46b1b5fd123c0d9ff031c857142aa94257c6df41c40f6b5fd11a01d50"},
	},
	{
		"nvidia-cufft", "12.0.0.61",
		build{"manylinux2014_x86_64.manylinux_2_17_x86_64", "6c44f692dce8fd5ffd3e3df134b6cdb9c2f72d99cf40b62c32dde45eea9ddad3"},
		build{"manylinux2014_aarch64.manylinux_2_17_aarch64", "2708c852ef8cd89d1d2068bdbece0aa188813a0c934db3779b9b1faa8442e5f5"},
	},
	{
		"nvidia-cusolver", "12.0.4.66",
		build{"manylinux_2_27_x86_64", "0a759da5dea5c0ea10fd307de75cdeb59e7ea4fcb8add0924859b944babf1112"},
		build{"manylinux_2_27_aarch64", "02c2457eaa9e39de20f880f4bd8820e6a1cfb9f9a34f820eb12a155aa5bc92d2"},
	},
	{
		"nvidia-cusparse", "12.6.3.3",
		build{"manylinux2014_x86_64.manylinux_2_17_x86_64", "2b3c89c88d01ee0e477cb7f82ef60a11a4bcd57b6b87c33f789350b59759360b"},
		build{"manylinux2014_aarch64.manylinux_2_17_aarch64", "80bcc4662f23f1054ee334a15c72b8940402975e0eab63178fc7e670aa59472c"},
	},
	{
		"nvidia-nccl-cu13", "2.28.9",
		build{"manylinux_2_18_x86_64", "e4553a30f34195f3fa1da02a6da3d6337d28f2003943aa0a3d247bbc25fefc42"},
		build{"manylinux_2_18_aarch64", "01c873ba1626b54caa12272ed228dc5b2781545e0ae8ba3f432a8ef1c6d78643"},
	},
	{
		"nvidia-nvjitlink", "13.0.88",
		build{"manylinux2010_x86_64.manylinux_2_12_x86_64", "13a74f429e23b921c1109976abefacc69835f2f433ebd323d3946e11d804e47b"},
		build{"manylinux2014_aarch64.manylinux_2_17_aarch64", "e931536ccc7d467a98ba1d8b89ff7fa7f1fa3b13f2b0069118cd7f47bff07d0c"},
	},
	{
		"nvidia-nvshmem-cu13", "3.4.5",
		build{"manylinux2014_x86_64.manylinux_2_17_x86_64", "290f0a2ee94c9f3687a02502f3b9299a9f9fe826e6d0287ee18482e78d495b80"},
		build{"manylinux2014_aarch64.manylinux_2_17_aarch64", "6dc2a197f38e5d0376ad52cd1a2a3617d3cdc150fd5966f4aee9bcebb1d68fe9"},
	},
	{
		"nvidia-nvvm", "13.0.88",
		build{"manylinux2010_x86_64.manylinux_2_12_x86_64", "c5f41ffeb6466944a026dfa5317d7d85355c119bbec279205d22f1869d1054e0"},
		build{"manylinux2014_aarch64.manylinux_2_17_aarch64", "c4376a291d72d22a315d9d2f69bdae8f8cd83a627f75bad395cee49a0fe65dc1"},
	},
}
