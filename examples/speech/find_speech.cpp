// An audio stream: runs a WAV file block by block through Silero's recurrent detector, and prints when someone speaks.
#include <algorithm>
#include <cstdio>
#include <numeric>
#include <silero.hpp>
#include <sndfile.hh>
#include <vector>

namespace {

using namespace ingot;

constexpr int rate = 16000;
constexpr int block = 512;

/// The model wants the 64 samples before each block too. Its LSTM's state is paired by STATE in CMakeLists.txt.
constexpr void detector(Builder& graph) {
  const auto samples = input<float, Shape{1, block}>(graph, "samples");
  output(call<silero::graph>(with_history<64>(samples, "context")), "speech");
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) {
    std::fputs("Usage: find_speech SOUND.wav\n", stderr);
    return 2;
  }
  SndfileHandle file(arguments[1]);
  if (file.error() != 0) {
    std::fprintf(stderr, "cannot load '%s': %s\n", arguments[1], file.strError());
    return 1;
  }
  if (file.samplerate() != rate) {
    std::fprintf(stderr, "'%s' has %d samples a second, but the model needs %d\n", arguments[1], file.samplerate(),
                 rate);
    return 1;
  }
  auto net = Network<detector, Cpu<>>::create(silero::weights());
  if (!net) {
    std::fprintf(stderr, "%s\n", net.error().c_str());
    return 1;
  }

  const int channels = file.channels();
  std::vector<float> frames(static_cast<std::size_t>(block) * channels);
  bool speaking = false;
  double now = 0;
  while (const sf_count_t filled = file.readf(frames.data(), block)) {
    // What a plug-in's callback would do. None of it allocates or waits.
    std::fill(frames.begin() + filled * channels, frames.end(), 0.F);
    for (int i = 0; i < block; ++i) {
      const float* frame = frames.data() + i * channels;
      net->input<"samples">()[i] = std::accumulate(frame, frame + channels, 0.F) / static_cast<float>(channels);
    }
    net->run();
    const bool heard = net->output<"speech">()[0] > (speaking ? 0.35F : 0.5F);

    if (heard != speaking) std::printf(heard ? "speech from %.3f" : " to %.3f s\n", now);
    speaking = heard;
    now += static_cast<double>(filled) / rate;
  }
  if (speaking) std::printf(" to %.3f s\n", now);
}
