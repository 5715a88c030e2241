"""A PyTorch network in each inference engine, at a given precision. int8 is calibrated on the input itself."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from types import SimpleNamespace

import torch
from torch import Tensor, nn

Step = Callable[[], object]
os.environ |= {"CI": "true", "NNCF_CI": "1"}  # so that OpenVINO and NNCF send no telemetry


def onnx_file(net: nn.Module, x: Tensor) -> str:
    torch.onnx.export(net, (x,), "net.onnx", input_names=["x"], dynamo=False)
    return "net.onnx"


def onnxruntime_step(net: nn.Module, x: Tensor, precision: str) -> Step:
    import onnxruntime

    file, feed = onnx_file(net, x), {"x": x.numpy()}
    if precision == "int8":
        from onnxruntime.quantization import QuantType, quantize_static

        feeds = iter([feed])
        reader = SimpleNamespace(get_next=lambda: next(feeds, None))
        quantize_static(file, file, reader, per_channel=True, activation_type=QuantType.QUInt8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(file, options)
    return lambda: session.run(None, feed)[0]


def openvino_step(net: nn.Module, x: Tensor, precision: str) -> Step:
    """At int8, the layers that stay in floats take bf16 if OpenVINO chooses so."""
    import openvino

    core, feed = openvino.Core(), {"x": x.numpy()}
    model = core.read_model(onnx_file(net, x))
    config: dict[str, object] = {"INFERENCE_NUM_THREADS": torch.get_num_threads()}
    if precision == "int8":
        import nncf

        model = nncf.quantize(model, nncf.Dataset([feed]), subset_size=1)
    else:
        config["INFERENCE_PRECISION_HINT"] = {"fp32": "f32", "bf16": "bf16"}[precision]
    request = core.compile_model(model, "CPU", config).create_infer_request()
    return lambda: request.infer(feed, share_inputs=True)[0]


def ncnn_step(net: nn.Module, x: Tensor, precision: str) -> Step:
    import ncnn
    import pnnx

    subprocess.run(
        [pnnx.EXEC_PATH, onnx_file(net, x), f"inputshape={list(x.shape)}", "fp16=0"], check=True, capture_output=True
    )
    engine, image = ncnn.Net(), x[0].numpy()
    engine.opt.num_threads = torch.get_num_threads()
    engine.opt.use_vulkan_compute = engine.opt.use_fp16_storage = engine.opt.use_fp16_arithmetic = False
    engine.opt.use_bf16_storage = precision == "bf16"
    if engine.load_param("net.ncnn.param") or engine.load_model("net.ncnn.bin"):
        raise RuntimeError("ncnn cannot load the network")

    def step() -> object:
        extractor = engine.create_extractor()
        extractor.input("in0", ncnn.Mat(image))
        status, output = extractor.extract("out0")
        if status:
            raise RuntimeError("ncnn cannot run the network")
        return output

    return step


ENGINES = {"onnxruntime": onnxruntime_step, "openvino": openvino_step, "ncnn": ncnn_step}
# ncnn's int8 needs calibration programs that its Python package lacks.
ENGINES_AT = {"fp32": list(ENGINES), "bf16": ["openvino", "ncnn"], "int8": ["onnxruntime", "openvino"]}


def list_engines(precision: str) -> list[str]:
    """OpenVINO computes in fp32, whatever it is asked for, on a processor without bf16."""
    if precision != "bf16":
        return ENGINES_AT[precision]
    import openvino  # only here, since it adds to every peer's peak memory

    has_bf16 = "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return [name for name in ENGINES_AT[precision] if has_bf16 or name != "openvino"]


def engine_step(engine: str, net: nn.Module, x: Tensor, precision: str) -> Step:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), contextlib.redirect_stdout(sys.stderr):
        return ENGINES[engine](net, x, precision)
