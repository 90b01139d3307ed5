// A camera pipeline: finds the faces in a photo with MediaPipe's BlazeFace, and writes it out with their boxes.
#include <stb/stb_image_resize.h>
#include <stb/stb_image_write.h>

#include <algorithm>
#include <blazeface.hpp>
#include <cmath>
#include <iostream>
#include <span>
#include <vector>

#include "photo/image.hpp"

namespace {

using namespace ingot;

constexpr int frame_side = 256;
constexpr int model_side = 128;

/// The cast, the resize and the scaling to [-1, 1] become one step in front of the imported model.
constexpr void detector(Builder& graph) {
  const auto frame = input<std::uint8_t, Shape{1, frame_side, frame_side, 3}>(graph, "frame");
  const auto image = resize<{.size = {model_side, model_side}}>(cast<float>(frame)) * (2.F / 255) - 1;
  const auto [boxes, logits] = call<blazeface::graph>(image);
  output(boxes, "boxes");
  output(sigmoid(logits), "scores");
}

using Net = Network<detector, Cpu<>>;
static_assert(Net::plan.count("resize+multiply+subtract") == 1 && Net::plan.count("cast") == 0);

struct Face {
  float score = 0;
  float x = 0;  // The centre.
  float y = 0;
  float width = 0;
  float height = 0;
};

/// Boxes are relative to anchors: two in each cell of a 16x16 grid, then six in each of an 8x8 one.
void add_faces(const Net& net, int left, int top, std::vector<Face>& faces) {
  constexpr float scale = float{frame_side} / model_side;
  const auto boxes = net.output<"boxes">();
  for (int anchor = 0; anchor < boxes.shape()[1]; ++anchor) {
    const float score = net.output<"scores">()[anchor];
    if (score < 0.6F) continue;
    const int cells = anchor < 512 ? 16 : 8;
    const int cell = anchor < 512 ? anchor / 2 : (anchor - 512) / 6;
    const auto centre = [&](int index) { return (index + 0.5F) * frame_side / cells; };
    faces.push_back({score, left + centre(cell % cells) + scale * boxes(0, anchor, 0),
                     top + centre(cell / cells) + scale * boxes(0, anchor, 1), scale * boxes(0, anchor, 2),
                     scale * boxes(0, anchor, 3)});
  }
}

/// Moves a square window along the photo. Each place is a frame whose rows lie as far apart as the photo's.
std::vector<Face> find_faces(const photo::Image& image) {
  Net net(blazeface::weights());
  std::vector<Face> found;
  const int travel = std::max(image.width, image.height) - frame_side;
  for (int start = 0; start < travel + frame_side / 2; start += frame_side / 2) {
    const int left = std::min(start, image.width - frame_side);
    const int top = std::min(start, image.height - frame_side);
    net.bind_input<"frame">(std::span(image.values).subspan(image.offset(top, left)), {.bytes = image.offset(1, 0)});
    net.run();
    add_faces(net, left, top, found);
  }
  std::ranges::sort(found, std::greater(), &Face::score);
  std::vector<Face> faces;
  for (const Face& face : found) {
    const auto holds_it = [&](const Face& better) {
      return 2 * std::abs(face.x - better.x) < better.width && 2 * std::abs(face.y - better.y) < better.height;
    };
    if (std::ranges::none_of(faces, holds_it)) faces.push_back(face);
  }
  return faces;
}

void draw_and_print(photo::Image& image, const Face& face, float scale) {
  const auto inside = [scale](float at, int size) { return std::clamp(static_cast<int>(at * scale), 0, size - 1); };
  const int left = inside(face.x - face.width / 2, image.width);
  const int right = inside(face.x + face.width / 2, image.width);
  const int top = inside(face.y - face.height / 2, image.height);
  const int bottom = inside(face.y + face.height / 2, image.height);
  for (int y = top; y <= bottom; ++y) {
    for (int x = left; x <= right; ++x) {
      if (std::min({x - left, right - x, y - top, bottom - y}) > static_cast<int>(scale)) continue;
      std::ranges::copy(std::array<std::uint8_t, 3>{0, 255, 0}, &image.values[image.offset(y, x)]);
    }
  }
  std::cout << "left " << left << " top " << top << " right " << right << " bottom " << bottom << " score "
            << face.score << "\n";
}

void write_png(std::ostream& file, const photo::Image& image) {
  const auto write = [](void* stream, void* bytes, int count) {
    static_cast<std::ostream*>(stream)->write(static_cast<const char*>(bytes), count);
  };
  if (stbi_write_png_to_func(write, &file, image.width, image.height, 3, image.values.data(), 0) == 0) {
    throw Error("there is not enough memory to write the photo");
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 3 || !std::string_view(arguments[2]).ends_with(".png")) {
    std::cerr << "Usage: find_faces PHOTO OUTPUT.png\n";
    return 2;
  }
  photo::Image image = photo::load_image(arguments[1]);
  const float scale = static_cast<float>(std::min(image.width, image.height)) / frame_side;
  const auto scaled = [scale](int size) { return static_cast<int>(std::lround(size / scale)); };
  photo::Image small{scaled(image.height), scaled(image.width)};
  stbir_resize_uint8(image.values.data(), image.width, image.height, 0, small.values.data(), small.width, small.height,
                     0, 3);

  const std::vector<Face> faces = find_faces(small);
  for (const Face& face : faces) draw_and_print(image, face, scale);
  if (faces.empty()) std::cout << "No face was found.\n";
  save_file(arguments[2], [&](std::ostream& file) { write_png(file, image); });
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
