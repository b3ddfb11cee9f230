"""Machine code for this processor: compiling it, keeping it in a file, and calling it."""

from __future__ import annotations

import ctypes
import hashlib
import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from symgp.fitting.kernel.compiler.directives import ArrayKind

_ENTRY = "entry"
_C_TYPES = {int: ctypes.c_int64, float: ctypes.c_double}
_ELEMENTS = {int: np.dtype(np.int64), float: np.dtype(np.float64)}
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class MachineCode:
    """A compiled function, for arguments of the given `kinds`: int, float or an `ArrayKind`.

    With a `folder`, the code is kept there for later processes, under a name that covers the
    processor, the compiler, and the `sources` that the caller gives.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        kinds: Sequence[Any],
        callback: Callable[..., None] | None = None,
        folder: Path | None = None,
        sources: bytes = b"",
    ) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        path = folder and folder / _file_name(sources)
        code = path and _read(path)
        self.seconds_compiling = 0.0
        if not code:
            started = time.time()
            code = _compile(function, kinds)
            if path:
                _write(path, code)
            self.seconds_compiling = time.time() - started
        # The engine owns the memory that holds the code, so it must live as long as this.
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly("", llvm.create_context()), _host())
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()

        def called_back(*arguments: Any) -> None:
            assert callback is not None
            callback(*(_view(*part) if isinstance(part, tuple) else part for part in arguments))

        place = engine.get_global_value_address("callback")
        ctypes.c_void_p.from_address(place).value = id(called_back)
        types: list[Any] = [
            ctypes.py_object if isinstance(k, ArrayKind) else _C_TYPES[k] for k in kinds
        ]
        prototype = ctypes.PYFUNCTYPE(ctypes.py_object, *types)
        self._call: Any = prototype(engine.get_function_address(_ENTRY))
        self._kept_alive = engine, called_back
        self._arrays = [
            (place, _ELEMENTS[kind.element], kind.axes)
            for place, kind in enumerate(kinds)
            if isinstance(kind, ArrayKind)
        ]

    def __call__(self, *arguments: Any) -> Any:
        for place, element, axes in self._arrays:
            array = arguments[place]
            if array.dtype != element or array.ndim != axes or not array.flags.carray:
                raise TypeError(f"argument {place} is not a contiguous {axes}-D array of {element}")
        return self._call(*arguments)


def _view(address: int, holds_floats: int, shape: tuple[int, ...]) -> np.ndarray:
    """An array on memory that the compiled code is using."""
    element = _ELEMENTS[float if holds_floats else int].str
    interface = {"version": 3, "data": (address, False), "typestr": element, "shape": shape}
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def _processor() -> tuple[str, str, str]:
    """The platform, the processor's model, and the instructions that it has."""
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def _host() -> Any:
    triple, model, features = _processor()
    return llvm.Target.from_triple(triple).create_target_machine(model, features, opt=3, jit=True)


def _compile(function: Callable[..., Any], kinds: Sequence[Any]) -> bytes:
    from symgp.fitting.kernel.compiler.translation import translate

    machine = _host()
    module = llvm.parse_assembly(translate(function, kinds, _ENTRY), llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))


def _file_name(sources: bytes) -> str:
    compiler = b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))
    setting = repr((_processor(), llvmlite.__version__, sys.version, object.__basicsize__))
    return f"{hashlib.sha256(setting.encode() + compiler + sources).hexdigest()[:32]}.kernel"


def _read(path: Path) -> bytes | None:
    """The code in a file, unless that is missing or damaged."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    return code if hashlib.sha256(code).digest() == checksum else None


def _write(path: Path, code: bytes) -> None:
    """Put the whole file in place at once, or nothing. Without it, the next process compiles."""
    partial = path.with_suffix(f".{os.urandom(8).hex()}")
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            partial.write_bytes(hashlib.sha256(code).digest() + code)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
