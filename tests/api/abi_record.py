"""Records the ABI of the public headers, and checks them against the record.

Both work on a stand-in for the libraries, which has an empty body for each declared function. So
the record holds nothing private, and libcgen needs no debug information. The test `install` shows
that the libraries export exactly what the headers declare.

abidiff passes over names, qualifiers and macros, on which source code depends. So a
second record lists the declarations as text.
"""
import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
RECORD = Path(__file__).with_name("cgen.abi")
DECLARATIONS = Path(__file__).with_name("declarations.txt")

STRUCT = re.compile(r"(typedef struct (\w+) \{)([^}]*)(\})")
ENUM = re.compile(r"typedef enum (\w+) \{([^}]*)\}")
CONSTANT = re.compile(r"^#define (CGEN_(?!API|VERSION_)\w+) +\S", re.MULTILINE)
# Indentation, and attributes that are the same everywhere or repeat a name.
NEEDLESS = re.compile(r"^ +| (visibility|binding|access|mangled-name)='[^']*'", re.MULTILINE)
# Only the library makes these, so they can grow without a size at their start.
LIBRARY_OWNED = {"cgen_eval_call", "cgen_eval_trap"}


def run(*command: object, text: str = "") -> str:
    return subprocess.run([str(word) for word in command], input=text, text=True, check=True,
                          stdout=subprocess.PIPE).stdout


def including(include: Path) -> str:
    return "".join(f"#include <{header.relative_to(include)}>\n"
                   for header in sorted(include.rglob("*.h")))


def preprocessed(include: Path, *options: str) -> str:
    return run("gcc", "-E", "-P", *options, "-I", include, "-", text=including(include))


def stand_in_source(include: Path) -> str:
    source = preprocessed(include)
    source = re.sub(r'__attribute__\(\(visibility\("default"\)\)\)([^;]*);', r"\1 {}", source)
    # abidiff sees only the types that some function takes.
    enums = re.findall(r"typedef enum (cgen_\w+)", source)
    return source + "".join(f"void cgen_takes_{name}({name} value) {{}}\n" for name in enums)


def declarations(include: Path) -> set[str]:
    """One line for each macro, function, typedef, enum value and field with its position."""
    text = preprocessed(include, "-dD")
    macros = {line.strip() for line in text.splitlines() if CONSTANT.match(line)}
    text = " ".join(re.sub(r"^#.*|__attribute__\(\(visibility.*?\)\)\)", "", text,
                           flags=re.MULTILINE).split())
    fields = {f"{struct[2]} field {index}: {field.strip()}" for struct in STRUCT.finditer(text)
              for index, field in enumerate(struct[3].split(";")[:-1])}
    values = {f"{enum[1]} value: {value.strip()}" for enum in ENUM.finditer(text)
              for value in enum[2].split(",")}
    rest = {line.strip() for line in re.sub(r"\{[^}]*\}", "{}", text).split(";")}
    return {line for line in macros | fields | values | rest if "cgen_" in line.lower()}


def added_fields_change_sizes(include: Path) -> bool:
    """A field in the old padding would leave `size` as it was, on a 64-bit or a 32-bit host."""
    source = preprocessed(include)
    checks = including(include)
    for new, old in zip(STRUCT.finditer(source), STRUCT.finditer(without_added_fields(source))):
        added = new[3].split(";")[old[3].count(";"):-1]
        if added and new[2] not in LIBRARY_OWNED:
            name = re.findall(r"\w+", added[0].split("[")[0])[-1]
            checks += (f"_Static_assert(offsetof({new[2]}, {name}) >= sizeof(struct {{{old[3]}}}),"
                       f' "{new[2]} has a new field in its old padding");\n')
    return all(subprocess.run(["clang-22", "-fsyntax-only", "-ffreestanding", f"--target={host}",
                               "-I", str(include), "-x", "c", "-"],
                              input=checks, text=True).returncode == 0
               for host in ("x86_64-linux-gnu", "arm-linux-gnueabihf"))


def without_added_fields(source: str) -> str:
    """Cuts each struct that may grow down to as many fields as the record has for it."""
    recorded = {struct.get("name"): len(struct.findall("data-member"))
                for struct in ElementTree.parse(RECORD).iter("class-decl")}

    def cut(struct: re.Match[str]) -> str:
        fields = struct[3].split(";")[:-1]
        if fields[0].split() == ["size_t", "size"] or struct[2] in LIBRARY_OWNED:
            fields = fields[:recorded.get(struct[2])]
        return struct[1] + "".join(field + ";" for field in fields) + struct[4]

    return STRUCT.sub(cut, source)


def describe(source: str, folder: Path) -> str:
    library = folder / "libcgen.so"
    run("gcc", "-shared", "-fPIC", "-g", "-w", "-nostdlib", "-x", "c", "-", "-o", library,
        text=source)
    xml = run("abidw", "--no-architecture", "--no-corpus-path", "--no-comp-dir-path",
              "--no-show-locs", "--no-parameter-names", "--type-id-style", "hash", library)
    return NEEDLESS.sub("", xml)


def keeps_record(current: Path, include: Path) -> bool:
    lost = sorted(set(DECLARATIONS.read_text().splitlines()) - declarations(include))
    for declaration in lost:
        print(f"No longer true: {declaration}", flush=True)
    status = subprocess.call(["abidiff", "--no-default-suppression", "--no-added-syms",
                              str(RECORD), str(current)])
    return status == 0 and not lost and added_fields_change_sizes(include)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["check", "renew"])
    parser.add_argument("--include", type=Path, default=ROOT / "include")
    arguments = parser.parse_args()
    source = stand_in_source(arguments.include)
    with tempfile.TemporaryDirectory() as folder:
        if arguments.action == "renew":
            RECORD.write_text(describe(source, Path(folder)))
            lines = sorted(declarations(arguments.include))
            DECLARATIONS.write_text("".join(line + "\n" for line in lines))
            return 0
        current = Path(folder, "current.abi")
        current.write_text(describe(without_added_fields(source), Path(folder)))
        if keeps_record(current, arguments.include):
            return 0
    print("The headers break the recorded ABI; see docs/stability.md.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
