// Passes each channel of a sound file through a WaveNet whose weights PyTorch saved.
#include <cstddef>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <ingot/formats/safetensors.hpp>
#include <sndfile.hh>
#include <string>
#include <vector>

#include "models/wavenet.hpp"

namespace {

using Net = ingot::Network<models::wavenet::graph, ingot::Cpu<>>;

/// What a plug-in's callback would do with one channel of `count` interleaved frames. None of it allocates or waits.
void process(Net& net, float* samples, int count, std::ptrdiff_t stride) {
  for (int i = 0; i < count; ++i) net.input<0>()[i] = samples[i * stride];
  net.run(count);
  for (int i = 0; i < count; ++i) samples[i * stride] = net.output<0>()[i];
}

void amplify(const std::string& weights, const std::string& from, const std::string& to) {
  SndfileHandle source(from);
  if (source.error() != 0) throw ingot::Error("cannot load '" + from + "': " + source.strError());
  if (std::filesystem::exists(to) && std::filesystem::equivalent(from, to))
    throw ingot::Error("'" + to + "' is the input too; name another file for the output");

  // The channels share the weights, and each has a history of its own.
  const Net::Packed packed = Net::prepare(ingot::load_safetensors(weights, ingot::FilterLayout::oihw));
  const int channels = source.channels();
  std::vector<Net> nets;
  nets.reserve(channels);
  for (int channel = 0; channel < channels; ++channel) nets.emplace_back(packed);

  SndfileHandle result(to, SFM_WRITE, SF_FORMAT_WAV | SF_FORMAT_FLOAT, channels, source.samplerate());
  std::vector<float> frames(static_cast<std::size_t>(models::wavenet::block) * channels);
  while (result.error() == 0) {
    const auto count = static_cast<int>(source.readf(frames.data(), models::wavenet::block));
    if (count == 0) break;
    for (int channel = 0; channel < channels; ++channel) process(nets[channel], &frames[channel], count, channels);
    result.writef(frames.data(), count);
  }
  if (source.error() != 0) throw ingot::Error("cannot read all of '" + from + "': " + source.strError());
  if (result.error() != 0) throw ingot::Error("cannot write '" + to + "': " + result.strError());
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 4) {
    std::fputs("Usage: amplify WEIGHTS.safetensors SOUND.wav OUTPUT.wav\n", stderr);
    return 2;
  }
  amplify(arguments[1], arguments[2], arguments[3]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
