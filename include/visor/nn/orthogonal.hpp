// visor.hpp leaves this initialiser out, because Eigen's QR is slow to compile.
#pragma once

#include "visor/nn/init.hpp"

namespace visor::nn::init {

/// Saxe et al.: the weight, as a matrix [out, the rest], gets orthonormal rows (or columns, if it is tall) times gain.
VISOR_API void orthogonal_(const Tensor& weight, float gain = 1, Rng& rng = default_rng());

}  // namespace visor::nn::init

#ifdef VISOR_DEFINITIONS
#include "visor/tensor/eigen.hpp"
#include VISOR_EIGEN_MODULE(QR)

VISOR_API void visor::nn::init::orthogonal_(const Tensor& weight, float gain, Rng& rng) {
  require(weight.dim() >= 2 && weight.numel() > 0, "orthogonal_: expected two or more axes, found ", weight.shape());
  if (Skip::active()) return;
  const Index rows = weight.size(0), columns = weight.numel() / rows;
  const Index height = std::max(rows, columns), width = std::min(rows, columns);
  const Eigen::HouseholderQR<Eigen::MatrixXf> qr(as_matrix(randn({height, width}, rng)));
  Eigen::MatrixXf q = Eigen::MatrixXf::Identity(height, width);
  q.applyOnTheLeft(qr.householderQ());
  // With R's diagonal made positive the factors are unique, and Q is uniformly distributed.
  for (Index j = 0; j < width; ++j) q.col(j) *= qr.matrixQR()(j, j) < 0 ? -gain : gain;
  const Tensor tall = from_matrix(q);
  copy_(weight.detach(), reshape(rows < columns ? transpose(tall) : tall, weight.shape()));
}
#endif
