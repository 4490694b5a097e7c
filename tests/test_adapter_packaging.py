import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("adapter", "missing", "extra"),
    [("langchain", "langchain_core", "langchain"), ("llama_index", "llama_index", "llama-index")],
)
def test_an_adapter_without_its_extra_says_what_to_install(adapter, missing, extra):
    code = f"import sys; sys.modules[{missing!r}] = None; import lc_integrations.{adapter}"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert f"pip install 'lc-integrations[{extra}]'" in result.stderr
