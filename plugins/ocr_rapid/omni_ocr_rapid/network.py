"""One of the networks in RapidOCR's wheel, run so that a spoken turn can interrupt it."""

import importlib.resources
import threading

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from omni_core.compute import Interrupted, interrupt_requested

POLL_S = 0.01


class Network:
    def __init__(self, name: str, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_cpu_mem_arena = False
        options.add_session_config_entry("session.force_spinning_stop", "1")
        file = importlib.resources.files("rapidocr") / "models" / f"{name}.onnx"
        self._session = onnxruntime.InferenceSession(str(file), options, ["CPUExecutionProvider"])
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Takes rows of RGB pixels. The networks were trained on BGR planes from -1 to 1."""
        planes = pixels.transpose(2, 0, 1)[np.newaxis, ::-1].astype(np.float32) / 127.5 - 1
        given = {self._session.get_inputs()[0].name: planes}
        run, done = onnxruntime.RunOptions(), threading.Event()

        def watch() -> None:
            while not run.terminate and not done.wait(POLL_S):
                run.terminate = interrupt_requested()

        threading.Thread(target=watch, daemon=True).start()
        try:
            output: NDArray[np.float32] = self._session.run(None, given, run)[0]
        except Exception:
            if run.terminate:
                raise Interrupted from None
            raise
        finally:
            done.set()
        return output
