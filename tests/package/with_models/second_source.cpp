// A second source may include the same model.
#include <beside.hpp>
#include <embedded.hpp>

float weight_beside() { return beside::weights().at("factor").values()[0]; }
