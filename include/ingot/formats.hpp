// Every file format: the header of the component ingot::formats.
#pragma once

#include "ingot/formats/load_model.hpp"
#include "ingot/formats/npy.hpp"
#include "ingot/formats/safetensors.hpp"
#include "ingot/formats/tosa/writer.hpp"
