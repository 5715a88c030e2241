// A second file that includes everything, in a program with its own stb_image.
#define STB_IMAGE_IMPLEMENTATION
#include <stb/stb_image.h>

#include <visor/visor.hpp>

int width_of_png(const visor::Tensor& x) {
  const std::string png = visor::io::encode_png(visor::to_image(x));
  int width = 0, height = 0, channels = 0;
  stbi_info_from_memory(reinterpret_cast<const stbi_uc*>(png.data()), static_cast<int>(png.size()), &width, &height,
                        &channels);
  return width;
}
