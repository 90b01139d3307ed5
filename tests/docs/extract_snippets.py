"""Usage: extract_snippets.py SOURCE PAGE... Writes the C++ blocks of Markdown pages as one source.

Each block has a namespace of its own, inside that of context.hpp. All up to the end of its last definition stands in
that namespace, and the rest in a function. The compiler's messages name the page and its line.
"""

import json
import re
import sys
from pathlib import Path

BLOCK = re.compile(r"^ *```(?:cpp|c\+\+)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
INCLUDE = re.compile(r"^#include .*", re.MULTILINE)
# One line, or lines up to a closing brace in the first column.
DEFINITION = re.compile(
    r"^(template .*\n)?(struct|class|inline|(constexpr |static )*[\w:<>*& ]+ \w+\(.*\) \{)(.*\};?$|(?s:.*?)^\}.*)",
    re.MULTILINE,
)

includes = ['#include "context.hpp"']
snippets = []
for page in sys.argv[2:]:
    text = Path(page).read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        includes += INCLUDE.findall(block[1])
        code = INCLUDE.sub("", block[1])
        end = max((definition.end() for definition in DEFINITION.finditer(code)), default=0)
        line = text.count("\n", 0, block.start(1)) + 1
        snippets.append(
            f"namespace docs::snippet_{len(snippets)} {{\n#line {line} {json.dumps(page, ensure_ascii=False)}\n"
            f"{code[:end]} inline void statements() {{ {code[end:]}}}\n}}\n"
        )
if not snippets:
    sys.exit("the pages hold no C++")
Path(sys.argv[1]).write_text("\n".join([*dict.fromkeys(includes), *snippets]), encoding="utf-8")
