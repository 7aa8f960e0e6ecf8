"""Builds `a + b` and runs it in the JIT, through ctypes alone.

Usage: python3 bindings.py [PATH/libcgen.so]
"""
import ctypes
import sys
from ctypes import byref, c_bool, c_char_p, c_size_t, c_uint32, c_uint64
from ctypes import c_void_p as Pointer
from typing import Any


class Handle(ctypes.Structure):
    """A type, value or symbol: each is a struct of one 64-bit member."""

    _fields_ = [("id", c_uint64)]


class Error(ctypes.Structure):
    _fields_ = [("code", ctypes.c_int), ("message", ctypes.c_char * 508)]


Errors = ctypes.POINTER(Error)

# The result, then the parameters.
PROTOTYPES: dict[str, list[Any]] = {
    "context_new": [Pointer, c_char_p, Pointer],
    "context_error": [Errors, Pointer],
    "context_free": [None, Pointer],
    "int": [Handle, Pointer, c_uint32],
    "signature": [Handle, Pointer, Handle, Pointer, c_size_t, c_uint64],
    "module_new": [Pointer, Pointer, c_char_p],
    "declare_function": [Handle, Pointer, c_char_p, Handle, c_uint64],
    "function_begin": [Pointer, Pointer, Handle],
    "param": [Handle, Pointer, c_size_t],
    "add": [Handle, Pointer, Handle, Handle, c_uint64],
    "ret": [None, Pointer, Handle],
    "function_end": [c_bool, Pointer],
    "compile": [Pointer, Pointer, Pointer],
    "code_free": [None, Pointer],
    "jit_new": [Pointer, Pointer, Errors],
    "jit_load": [Pointer, Pointer, Pointer, Pointer, Errors],
    "jit_free": [None, Pointer],
    "unit_function": [Pointer, Pointer, c_char_p],
}


def bind(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(path)
    for name, (result, *parameters) in PROTOTYPES.items():
        function = getattr(library, "cgen_" + name)
        function.restype, function.argtypes = result, parameters
    return library


def check(error: Error) -> None:
    if error.code:
        sys.exit(error.message.decode(errors="replace"))


def compile_add(lib: ctypes.CDLL) -> int:
    context = lib.cgen_context_new(b"native", None)
    i32 = lib.cgen_int(context, 32)
    signature = lib.cgen_signature(context, i32, (Handle * 2)(i32, i32), 2, 0)
    module = lib.cgen_module_new(context, b"demo")
    add = lib.cgen_declare_function(module, b"add", signature, 0)
    builder = lib.cgen_function_begin(module, add)
    a, b = lib.cgen_param(builder, 0), lib.cgen_param(builder, 1)
    lib.cgen_ret(builder, lib.cgen_add(builder, a, b, 0))
    lib.cgen_function_end(builder)
    code: int = lib.cgen_compile(module, None)
    check(lib.cgen_context_error(context).contents)
    lib.cgen_context_free(context)
    return code


def main() -> int:
    lib = bind(sys.argv[1] if len(sys.argv) > 1 else "libcgen.so.0")
    code = compile_add(lib)
    error = Error()
    jit = lib.cgen_jit_new(None, byref(error))
    check(error)
    unit = lib.cgen_jit_load(jit, code, None, byref(error))
    check(error)
    lib.cgen_code_free(code)

    i32 = ctypes.c_int32
    add = ctypes.CFUNCTYPE(i32, i32, i32)(lib.cgen_unit_function(unit, b"add"))
    result = add(50, -8)
    print(f"add(50, -8) = {result}")
    lib.cgen_jit_free(jit)
    return 0 if result == 42 else 1


if __name__ == "__main__":
    sys.exit(main())
