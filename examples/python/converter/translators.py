"""CycleGAN's generators and fast_neural_style's networks. visor keeps their tensors' names."""

import re

from .checkpoints import Metadata, Shapes, Tensors, check_shapes, make_layer_shapes

# Old versions of PyTorch stored these for instance norms, which never use them.
UNUSED_STATISTICS = (".running_mean", ".running_var", ".num_batches_tracked")


def make_generator_shapes(width: int, block_count: int) -> Shapes:
    shapes = make_layer_shapes("model.1", width, 3, 7, 7)
    shapes |= make_layer_shapes("model.4", 2 * width, width, 3, 3)
    shapes |= make_layer_shapes("model.7", 4 * width, 2 * width, 3, 3)
    end = 10 + block_count
    for block in range(10, end):
        for index in (1, 5):
            shapes |= make_layer_shapes(f"model.{block}.conv_block.{index}", 4 * width, 4 * width, 3, 3)
    # A transposed convolution's weight is [in, out, height, width].
    for index, channels in ((end, 2 * width), (end + 3, width)):
        shapes |= {f"model.{index}.weight": (2 * channels, channels, 3, 3), f"model.{index}.bias": (channels,)}
    return shapes | make_layer_shapes(f"model.{end + 7}", 3, width, 7, 7)


def make_style_shapes(width: int, block_count: int) -> Shapes:
    layers = [  # convolution, norm, input channels, output channels, kernel
        ("conv1", "in1", 3, width, 9),
        ("conv2", "in2", width, 2 * width, 3),
        ("conv3", "in3", 2 * width, 4 * width, 3),
        ("deconv1", "in4", 4 * width, 2 * width, 3),
        ("deconv2", "in5", 2 * width, width, 3),
    ]
    for block in range(1, block_count + 1):
        layers += [(f"res{block}.conv{index}", f"res{block}.in{index}", 4 * width, 4 * width, 3) for index in (1, 2)]
    shapes = make_layer_shapes("deconv3.conv2d", 3, width, 9, 9)
    for convolution, norm, inputs, outputs, kernel in layers:
        shapes |= make_layer_shapes(f"{convolution}.conv2d", outputs, inputs, kernel, kernel)
        shapes |= make_layer_shapes(norm, outputs)
    return shapes


def check_translator(tensors: Tensors, metadata: Metadata) -> None:
    if metadata["visor.kind"] == "style":
        block_count = sum(name.endswith(".conv1.conv2d.weight") for name in tensors)
        shapes = make_style_shapes(len(tensors["conv1.conv2d.weight"]), block_count)
        check_shapes(tensors, shapes, "a fast_neural_style network")
    else:
        block_count = len({name.split(".")[1] for name in tensors if ".conv_block." in name})
        shapes = make_generator_shapes(len(tensors["model.1.weight"]), block_count)
        check_shapes(
            tensors, shapes, "an RGB CycleGAN ResNet generator with plain instance norm and reflection padding"
        )


def make_translator(state: Tensors) -> tuple[Tensors, Metadata]:
    # The prefixes are those of DataParallel and torch.compile.
    tensors = {
        re.sub(r"^(module\.|_orig_mod\.)+", "", name): value
        for name, value in state.items()
        if not name.endswith(UNUSED_STATISTICS)
    }
    if "conv1.conv2d.weight" in tensors:
        return tensors, {"visor.kind": "style", "architecture": "johnson"}
    if "model.1.weight" not in tensors:
        raise ValueError("not a CycleGAN ResNet generator, nor a fast_neural_style network")
    if any(name.endswith(".filt") for name in tensors):
        raise ValueError("CUT's anti-aliased sampling is not supported; train with --no_antialias --no_antialias_up")
    # Dropout puts one more layer before each block's second convolution.
    if not any(".conv_block.5." in name for name in tensors):
        tensors = {name.replace(".conv_block.6.", ".conv_block.5."): value for name, value in tensors.items()}
    return tensors, {"visor.kind": "goggles", "architecture": "cyclegan-resnet"}
