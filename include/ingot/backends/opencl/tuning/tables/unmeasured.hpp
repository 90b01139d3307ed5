// Starting values for devices that have not been measured.
//
// The Mali tiles follow the Arm Compute Library's direct convolution, and those for Adreno, Intel and AMD follow
// TFLite's GPU delegate. Where weights go through an image, a second candidate serves those that do not fit in one.
#pragma once

#include "ingot/backends/opencl/tuning/configuration.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl::unmeasured {

INGOT_HIDDEN inline constexpr Configuration g71[] = {{.m0 = 2, .n0 = 4, .k0 = 8, .group_m = 8, .group_n = 4}};
INGOT_HIDDEN inline constexpr Configuration g71_few_columns[] = {
    {.m0 = 1, .n0 = 4, .k0 = 8, .group_m = 16, .group_n = 2}};

INGOT_HIDDEN inline constexpr Configuration bifrost[] = {
    {.m0 = 2, .n0 = 4, .k0 = 8, .group_m = 8, .group_n = 4, .weight_image = true}, g71[0]};
INGOT_HIDDEN inline constexpr Configuration bifrost_few_columns[] = {
    {.m0 = 1, .n0 = 4, .k0 = 8, .group_m = 16, .group_n = 2, .weight_image = true}, g71_few_columns[0]};

INGOT_HIDDEN inline constexpr Configuration valhall[] = {
    {.m0 = 4, .n0 = 4, .k0 = 4, .group_m = 8, .group_n = 8, .weight_image = true},
    {.m0 = 4, .n0 = 4, .k0 = 4, .group_m = 8, .group_n = 8}};
INGOT_HIDDEN inline constexpr Configuration valhall_few_rows[] = {
    {.m0 = 1, .n0 = 1, .k0 = 16, .group_m = 1, .group_n = 32}};

INGOT_HIDDEN inline constexpr Configuration adreno[] = {
    {.m0 = 4, .n0 = 8, .k0 = 4, .group_m = 16, .group_n = 4, .weight_image = true},
    {.m0 = 4, .n0 = 8, .k0 = 4, .group_m = 16, .group_n = 4}};

INGOT_HIDDEN inline constexpr Configuration intel[] = {{.m0 = 1, .n0 = 16, .k0 = 4, .group_m = 32, .group_n = 2}};
INGOT_HIDDEN inline constexpr Configuration amd[] = {{.m0 = 2, .n0 = 16, .k0 = 4, .group_m = 64, .group_n = 1}};

/// With few rows, only the columns can fill a device.
INGOT_HIDDEN inline constexpr Configuration few_rows[] = {{.m0 = 1, .n0 = 4, .k0 = 4, .group_m = 1, .group_n = 32}};
INGOT_HIDDEN inline constexpr Configuration depthwise[] = {{.m0 = 2, .n0 = 4, .k0 = 1, .group_m = 8, .group_n = 8}};

INGOT_HIDDEN inline constexpr Configuration bifrost_halves[] = {
    {.m0 = 4, .n0 = 4, .k0 = 8, .group_m = 8, .group_n = 4}};
INGOT_HIDDEN inline constexpr Configuration valhall_halves[] = {
    {.m0 = 5, .n0 = 8, .k0 = 4, .group_m = 8, .group_n = 8}};
INGOT_HIDDEN inline constexpr Configuration bytes[] = {
    {.m0 = 4, .n0 = 4, .k0 = 16, .group_m = 8, .group_n = 8, .dot_product = true}};
INGOT_HIDDEN inline constexpr Configuration depthwise_bytes[] = {{.m0 = 2, .n0 = 4, .k0 = 2, .dot_product = true}};

INGOT_HIDDEN inline constexpr Configuration fallback[] = {{}};

}  // namespace ingot::inline INGOT_ABI::detail::opencl::unmeasured
