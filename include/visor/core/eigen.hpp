// Debian keeps Eigen under eigen3/, where a build with no -I for it still finds it.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/config.hpp"

// clang-format off
#if __has_include(<Eigen/Core>)
#define VISOR_EIGEN_MODULE(name) <Eigen/name>
#else
#define VISOR_EIGEN_MODULE(name) <eigen3/Eigen/name>
#endif
// clang-format on
#include VISOR_EIGEN_MODULE(Core)

namespace visor {

using RowMajorMatrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

}  // namespace visor
