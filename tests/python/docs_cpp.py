"""Joins the C++ blocks of the docs into one program:  python docs_cpp.py OUTPUT

The program takes a page's path and runs that page's blocks. Each block is nested in the one
before it, so that it can use its names or declare them anew.
"""

import re
import sys
from pathlib import Path

from docs_pages import PAGES, ROOT, examples

INCLUDE = re.compile(r"^#include .*", re.MULTILINE)
PROGRAM = """\
#include <feedline/feedline.h>
{includes}
namespace fl = feedline;
template <typename... Arguments> void step(const Arguments&...) {{}}
int main(int, char** argv) {{
{pages}
  return 2;
}}
"""


def page_code(page):
    blocks = examples(page, "cpp")
    bodies = [f'{{\n#line {b.line} "{page}"\n{INCLUDE.sub("", b.code)}' for b in blocks]
    condition = f'if (std::string_view(argv[1]) == "{page.relative_to(ROOT)}")'
    return f"{condition} {''.join(bodies)} return 0; {'}' * len(blocks)}"


def program():
    pages = [page for page in PAGES if examples(page, "cpp")]
    code = "".join(block.code for page in pages for block in examples(page, "cpp"))
    includes = "\n".join(INCLUDE.findall(code))
    return PROGRAM.format(includes=includes, pages="\n".join(map(page_code, pages)))


if __name__ == "__main__":
    output, text = Path(sys.argv[1]), program()
    # Most edits of the docs then cost no compilation.
    if not output.exists() or output.read_text(encoding="utf-8") != text:
        output.write_text(text, encoding="utf-8")
