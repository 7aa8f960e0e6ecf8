"""Records the ABI of the public headers, and checks them against the record.

Both work on a stand-in for the libraries, which has an empty body for each declared function. So
the record holds nothing private, and libcgen needs no debug information. The test `install` shows
that the libraries export exactly what the headers declare.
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

STRUCT = re.compile(r"(typedef struct (\w+) \{)([^}]*)(\})")
CONSTANT = re.compile(r"^#define (CGEN_(?!API|VERSION_)\w+) +\S", re.MULTILINE)
# Indentation, and attributes that are the same everywhere or repeat a name.
NEEDLESS = re.compile(r"^ +| (visibility|binding|access|mangled-name)='[^']*'", re.MULTILINE)
# Only the library makes these, so they can grow without a size at their start.
LIBRARY_OWNED = {"cgen_eval_call", "cgen_eval_trap"}


def run(*command: object, text: str = "") -> str:
    return subprocess.run([str(word) for word in command], input=text, text=True, check=True,
                          stdout=subprocess.PIPE).stdout


def stand_in_source(include: Path) -> str:
    headers = sorted(include.rglob("*.h"))
    includes = "".join(f"#include <{header.relative_to(include)}>\n" for header in headers)
    # Macros leave no trace in a library, and an enum's values do.
    names = sorted(name for header in headers for name in CONSTANT.findall(header.read_text()))
    values = ", ".join(f"value_of_{name} = {name}" for name in names)
    source = run("gcc", "-E", "-P", "-I", include, "-",
                 text=f"{includes}typedef enum cgen_macros {{{values}}} cgen_macros;\n")
    source = re.sub(r'__attribute__\(\(visibility\("default"\)\)\)([^;]*);', r"\1 {}", source)
    # abidiff sees only the types that some function takes.
    enums = re.findall(r"typedef enum (cgen_\w+)", source)
    return source + "".join(f"void cgen_takes_{name}({name} value) {{}}\n" for name in enums)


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


def constants(description: Path) -> set[str]:
    return {f"{constant.attrib['name'].removeprefix('value_of_')} = {constant.get('value')}"
            for constant in ElementTree.parse(description).iter("enumerator")}


def keeps_record(current: Path) -> bool:
    # abidiff takes enumerators of equal value for aliases, and many flags are equal.
    lost = sorted(constants(RECORD) - constants(current))
    for constant in lost:
        print(f"No longer true: {constant}", flush=True)
    status = subprocess.call(["abidiff", "--no-default-suppression", "--no-added-syms",
                              str(RECORD), str(current)])
    return status == 0 and not lost


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["check", "renew"])
    parser.add_argument("--include", type=Path, default=ROOT / "include")
    arguments = parser.parse_args()
    source = stand_in_source(arguments.include)
    with tempfile.TemporaryDirectory() as folder:
        if arguments.action == "renew":
            RECORD.write_text(describe(source, Path(folder)))
            return 0
        current = Path(folder, "current.abi")
        current.write_text(describe(without_added_fields(source), Path(folder)))
        if keeps_record(current):
            return 0
    print("The headers break the recorded ABI; see docs/stability.md.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
