// The assembler's directives round a model's embedded weights, for each format of object file.
//
// Any number of sources may include a model's header, so the linker is told to keep one copy. `.ifndef` is for
// link-time optimisation, which joins the sources.
#pragma once

#define INGOT_WEIGHTS_LABEL(symbol) ".balign 64\n" symbol ":\n"

#if defined(__ELF__)
#define INGOT_BEGIN_WEIGHTS(symbol)                                                                           \
  ".ifndef " symbol "\n.pushsection .rodata." symbol ", \"aG\", %progbits, " symbol ", comdat\n.weak " symbol \
  "\n.hidden " symbol "\n" INGOT_WEIGHTS_LABEL(symbol)
#define INGOT_END_WEIGHTS ".popsection\n.endif\n"
#elif defined(_WIN32)
#define INGOT_BEGIN_WEIGHTS(symbol)                                                           \
  ".ifndef " symbol "\n.section .rdata$" symbol ", \"dr\"\n.linkonce discard\n.globl " symbol \
  "\n" INGOT_WEIGHTS_LABEL(symbol)
#define INGOT_END_WEIGHTS ".text\n.endif\n"
#elif defined(__APPLE__)
#define INGOT_BEGIN_WEIGHTS(symbol)                                                                        \
  ".ifndef " symbol "\n.pushsection __TEXT, __const\n.weak_definition " symbol "\n.private_extern " symbol \
  "\n" INGOT_WEIGHTS_LABEL(symbol)
#define INGOT_END_WEIGHTS ".popsection\n.endif\n"
#endif
