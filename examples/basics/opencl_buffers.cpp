// A network between OpenCL commands of your own, on your queue and your buffers, with no copy through the host.
#include <array>
#include <ingot/ingot.hpp>
#include <ingot/opencl.hpp>
#include <iostream>

using namespace ingot;

constexpr void model(Builder& graph) { output(relu(input<float, Shape{4}>(graph, "signal") * 2 - 3), "result"); }

using Net = Network<model, OpenCl<>>;

int main() try {
  const cl::Context context(opencl::default_device());
  const cl::CommandQueue queue(context);
  std::array values{0.F, 1.F, 2.F, 3.F};
  const cl::Buffer signal(context, CL_MEM_READ_ONLY, sizeof values);
  const cl::Buffer result(context, CL_MEM_READ_WRITE, sizeof values);

  Net net(Net::prepare(Weights(), opencl::Options{.queue = queue}));
  net.device<OpenCl<>>().bind_input("signal", signal);
  net.device<OpenCl<>>().bind_output("result", result);

  // The queue keeps the three in order. A kernel of yours could stand in for the write or the read.
  queue.enqueueWriteBuffer(signal, CL_FALSE, 0, sizeof values, values.data());
  net.enqueue();
  queue.enqueueReadBuffer(result, CL_TRUE, 0, sizeof values, values.data());
  net.wait();

  std::cout << "result:";
  for (const float value : values) std::cout << " " << value;
  std::cout << "\n";
} catch (const Error& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
