// A supervised training step of each model in models.hpp: cross-entropy, its gradients, and AdamW.
#pragma once

#include "jobs.hpp"
#include "models.hpp"

namespace jobs {

inline Job make_supervised_job(const std::string& name, const std::function<std::shared_ptr<nn::Module>()>& make_model,
                               const Shape& input_shape, const Shape& label_shape) {
  const auto prepare = [=](Device device) {
    manual_seed(0);
    const std::shared_ptr<nn::Module> model = make_model();
    model->to(device);
    const Tensor x = randn(input_shape).to(device), labels = (10 * rand(label_shape)).to(DType::int64).to(device);
    StateDict inputs = {{"x", x}, {"labels", labels}};
    add_state(inputs, "network", model->state_dict());
    const auto step = [=, optimizer = std::make_shared<optim::AdamW>(model->parameters()),
                       replay = std::make_shared<Replay>(), loss_value = zeros({}, device)] {
      replay->run(device, [&] {
        const Tensor loss = cross_entropy((*model)(x), labels);
        loss.backward();
        optimizer->step();
        optimizer->zero_grad();
        copy_(loss_value, loss.detach());
      });
      return loss_value;
    };
    return Ready{step, inputs};
  };
  return {name, Job::update, prepare};
}

/// MobileNet runs without dropout, on both sides, so that its result can be checked.
inline std::vector<Job> list_model_jobs() {
  const auto make_mobilenet = [] { return std::make_shared<models::MobileNetV3Small>(0); };
  const auto make_lstm = [](Index hidden) {
    return [hidden] { return std::make_shared<models::SequenceClassifier>(hidden); };
  };
  return {make_supervised_job("mobilenet-train-224", make_mobilenet, {32, 224, 224, 3}, {32}),
          make_supervised_job("lstm-train-256", make_lstm(256), {64, 32, 64}, {64, 32}),
          make_supervised_job("lstm-train-64", make_lstm(64), {64, 32, 64}, {64, 32})};
}

}  // namespace jobs
