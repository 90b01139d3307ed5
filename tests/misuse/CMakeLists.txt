# Compiles mistakes with GCC, and in the thorough tests with Clang, and checks what each tells the user.
find_program(INGOT_GCC g++)
find_program(INGOT_CLANG NAMES clang++-19 clang++)
get_target_property(eigen Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
set(flags -std=c++20 -I${PROJECT_SOURCE_DIR}/include -isystem ${eigen})
set(gcc ${INGOT_GCC} ${flags})
set(clang ${INGOT_CLANG} ${flags} -fpch-instantiate-templates)
set(compilers gcc)
if(INGOT_THOROUGH_TESTS)
  list(APPEND compilers clang)
endif()

# Each compiler reads the builder once, and finds the precompiled header beside the one that -include names.
foreach(compiler IN LISTS compilers)
  file(CONFIGURE OUTPUT ${compiler}.hpp CONTENT "#include \"ingot/builder/builder.hpp\"\n")
  add_test(NAME misuse_header_${compiler} COMMAND ${${compiler}} -x c++-header ${compiler}.hpp -o ${compiler}.hpp.gch)
  set_tests_properties(misuse_header_${compiler} PROPERTIES FIXTURES_SETUP ${compiler}_header)
  list(APPEND ${compiler} -fsyntax-only -include ${compiler}.hpp)
endforeach()

function(add_diagnostic source name statement sentence place)
  configure_file(${source}.cpp.in ${name}.cpp @ONLY)
  foreach(compiler IN LISTS compilers)
    add_test(NAME misuse_${name}_${compiler}
      COMMAND ${CMAKE_COMMAND} "-DCOMMAND=${${compiler}}" -DSOURCE=${name}.cpp "-DMESSAGE=${sentence}"
        "-DPLACE=${place}" -P ${CMAKE_CURRENT_SOURCE_DIR}/check_diagnostic.cmake)
    set_tests_properties(misuse_${name}_${compiler} PROPERTIES FIXTURES_REQUIRED ${compiler}_header)
  endforeach()
endfunction()

# In the statement, `image` is [1, 8, 8, 6], `matrix` is [4, 5] and `tokens` is [1..8, 1..512, 384].
# A sentence that names no shapes is given with "" for them.
function(add_mistake name statement sentence shapes)
  if(shapes)
    set(sentence "${sentence}; got ${shapes}")
  endif()
  add_diagnostic(mistake ${name} "${statement}" "${sentence}" ${name}.cpp:1000:)
endfunction()

add_mistake(residual_channels [[image + conv2d<{.filters = 4}>(image, "conv")]]
  "add: the shapes must broadcast: counted from the last axis, extents must be equal or 1"
  "f32[1, 8, 8, 6] and f32[1, 8, 8, 4]")
add_mistake(conv_rank [[conv2d<{.filters = 4}>(matrix, "conv")]]
  "conv2d: the input must have four axes, [batch, height, width, channels]" "f32[4, 5]")
add_mistake(conv_groups [[conv2d<{.filters = 4, .groups = 4}>(image, "conv")]]
  "conv2d: the number of groups must divide the input channels" "f32[1, 8, 8, 6]")
add_mistake(conv_filter [[conv2d<{.filters = 4, .bias = false}>(image, constant<float, Shape{4, 1, 1, 5}>(graph, "w"))]]
  "conv2d: the weights must have the shapes that the attributes and the first input imply"
  "f32[1, 8, 8, 6] and f32[4, 1, 1, 5]")
add_mistake(depthwise_stride [[depthwise_conv2d<{.kernel = 3, .stride = 0}>(image, "conv")]]
  "conv2d: the kernel, stride and dilation must be at least 1" "f32[1, 8, 8, 6]")
add_mistake(pool_window "max_pool<{.kernel = 9}>(image)"
  "max_pool: the window is larger than the padded input" "f32[1, 8, 8, 6]")
add_mistake(dense_units [[dense<{}>(matrix, "fc")]]
  "dense: the number of units must be at least 1" "f32[4, 5]")
add_mistake(matmul_depth "matmul(matrix, matrix)"
  "matmul: the columns of the first operand must equal the rows of the second" "f32[4, 5] and f32[4, 5]")
add_mistake(concat_extents "concat<3>(image, max_pool<{.kernel = 2}>(image))"
  "concat: the inputs must be equal in every axis but the joined one" "f32[1, 8, 8, 6] and f32[1, 4, 4, 6]")
add_mistake(split_sizes "split<1, 2, 2>(matrix)"
  "split: the axis must be one of the input's, and the sizes must add up to its extent" "f32[4, 5]")
add_mistake(slice_bounds "slice<{.begin = {2, 0}, .size = {3, 5}}>(matrix)"
  "slice: the slice must lie inside the input" "f32[4, 5]")
add_mistake(reshape_size "reshape<{3, 7}>(matrix)"
  "reshape: the new shape must have as many elements as the input" "f32[4, 5]")
add_mistake(transpose_axes "transpose<0, 1, 1, 2>(image)"
  "transpose: the permutation must name each axis of the input once" "f32[1, 8, 8, 6]")
add_mistake(softmax_axis "softmax<2>(matrix)"
  "softmax: the axis must be one of the input's" "f32[4, 5]")

add_mistake(element_type "input<char, Shape{4}>(graph)" "an element must be float, double, bool" "")
add_mistake(double_sequence [[streaming_lstm<4>(input<double, Shape{8, 1, 2}>(graph), "lstm")]]
  "the input of a recurrent layer must be f32" "")
add_mistake(double_stream [[causal_conv1d<{.filters = 2, .kernel = 3}>(input<double, Shape{1, 8, 2}>(graph), "conv")]]
  "the input of a causal convolution must be f32" "")
add_mistake(assigned_shape [[matrix = dense<{.units = 3}>(matrix, "fc")]] "a variable keeps its type and shape" "")

set(tokens "f32[1..8, 1..512, 384]")
add_mistake(open_residual [[tokens + dense<{.units = 380}>(tokens, "fc")]]
  "add: the shapes must broadcast: counted from the last axis, extents must be equal or 1"
  "${tokens} and f32[1..8, 1..512, 380]")
add_mistake(open_heads "reshape<Shape{up_to(8), up_to(512), 12, 30}>(tokens)"
  "reshape: the new shape must have as many elements as the input" "${tokens}")
add_mistake(open_features [[dense<{.units = 4}>(flatten(tokens), "fc")]]
  "dense: the extents that set the weights' shapes must be fixed" "f32[1..8, 1..196608]")
add_mistake(open_split "split<1, 256, 256>(tokens)"
  "split: along an open axis the last size must be -1, for the rest, and the others must fit in its bound" "${tokens}")
add_mistake(open_read_as_number "custom<Custom{&by_rows}>(tokens)"
  "by_rows: it needs a fixed extent along an axis that is open until run time" "${tokens}")
add_mistake(open_state [[streaming_lstm<4>(tokens, "lstm")]] "a state must have fixed extents" "")
add_mistake(open_naming "broadcast_to<Shape{up_to(8), 4, 5}>(matrix, extent_of<1>(tokens))"
  "the open extents that are given must have the bounds of the layer's ranges" "")

# These show only once the whole graph is planned, so the place is its function.
add_diagnostic(unplannable no_output "relu(x)" "the graph has no output" whole_model)
add_diagnostic(unplannable no_update [[output(x + state<float, Shape{4}>(graph, "h"))]] "the state 'h' is never updated"
  whole_model)

# The source itself is sound, so the statements are what fails.
set(statement "matmul<{.transpose_b = true}>(matrix, matrix)")
configure_file(mistake.cpp.in no_mistake.cpp @ONLY)
foreach(compiler IN LISTS compilers)
  add_test(NAME misuse_none_${compiler} COMMAND ${${compiler}} no_mistake.cpp)
  set_tests_properties(misuse_none_${compiler} PROPERTIES FIXTURES_REQUIRED ${compiler}_header)
endforeach()
