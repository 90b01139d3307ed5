// Ingot's version. CMake and the Conan recipe read it from here. It is valid C++17.
#pragma once

#define INGOT_VERSION_MAJOR 0
#define INGOT_VERSION_MINOR 1
#define INGOT_VERSION_PATCH 0

/// One number for `#if`: 10203 would be 1.2.3.
#define INGOT_VERSION (INGOT_VERSION_MAJOR * 10000 + INGOT_VERSION_MINOR * 100 + INGOT_VERSION_PATCH)

#define INGOT_QUOTE_TOKENS(text) #text
#define INGOT_QUOTE(text) INGOT_QUOTE_TOKENS(text)

/// Such as "1.2.3", as `find_package` and `ingot --version` give it.
#define INGOT_VERSION_STRING \
  INGOT_QUOTE(INGOT_VERSION_MAJOR) "." INGOT_QUOTE(INGOT_VERSION_MINOR) "." INGOT_QUOTE(INGOT_VERSION_PATCH)
