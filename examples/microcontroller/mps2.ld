/* The memory of the MPS2 board's AN386 image. Each part that the report counts is a section of its own. */
MEMORY {
  flash (rx) : ORIGIN = 0x00000000, LENGTH = 4M
  ram (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}

ENTRY(reset)

SECTIONS {
  .startup : { KEEP(*(.vectors)) *board.cpp.o*(.text* .rodata*) } > flash
  .weights : { *_weights.cpp.o*(.rodata*) } > flash
  .text : { *(.text* .rodata* .ARM.exidx*) } > flash
  .data : { data_begin = .; *(.data*) data_end = .; } > ram AT > flash
  .bss : { bss_begin = .; *(.bss* COMMON) . = ALIGN(4); bss_end = .; } > ram
  data_in_flash = LOADADDR(.data);
  stack_top = ORIGIN(ram) + LENGTH(ram);
}
