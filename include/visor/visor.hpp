// nn.hpp, with files, the training loop and the goggles. agents.hpp adds reinforcement learning.
#pragma once

#include "visor/core/host.hpp"

#include "visor/io/flow_set.hpp"
#include "visor/io/hub.hpp"
#include "visor/io/map_frames.hpp"
#include "visor/io/model_file.hpp"
#include "visor/nn.hpp"
#include "visor/train/loop.hpp"
#include "visor/train/stop_signals.hpp"
#include "visor/vision/dinov2.hpp"
#include "visor/vision/goggles.hpp"
#include "visor/vision/goggles_learner.hpp"
#include "visor/vision/goggles_training.hpp"
#include "visor/vision/segmenter_training.hpp"
#include "visor/vision/steady_learner.hpp"
#include "visor/vision/translation_eval.hpp"
