// visor.hpp, with style transfer for video.
#pragma once

#include "visor/core/host.hpp"

#include "visor/vision/style_learner.hpp"
#include "visor/vision/style_training.hpp"
#include "visor/vision/temporal_eval.hpp"
#include "visor/visor.hpp"
