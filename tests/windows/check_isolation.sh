#!/usr/bin/env bash
# Usage: check_isolation.sh NM OBJDUMP OBJECT ENTRY. Each global symbol, and each section that the linker may merge
# with another object's, must end in the name of the entry.
set -euo pipefail
symbols=$("$1" --defined-only --extern-only --format=just-symbols "$3")
sections=$("$2" --section-headers --wide "$3" | awk '/LINK_ONCE/ { print $2 }')
grep -qx "$4" <<<"$symbols"
if printf '%s\n' "$symbols" "$sections" | grep -v "$4$"; then exit 1; fi
